// What lets kernels.cl compile both as OpenCL C for gfx1100 and as C for the host.

#define GROUP_SIZE 128
#define GROUPS 32

typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned int u32;
typedef unsigned long u64;
typedef signed char i8;
typedef short i16;
typedef int i32;
typedef long i64;
typedef float f32;
typedef double f64;
typedef _Float16 f16;
typedef f16 f16x2 __attribute__((ext_vector_type(2)));
typedef u16 u16x2 __attribute__((ext_vector_type(2)));
typedef i16 i16x2 __attribute__((ext_vector_type(2)));
typedef u32 u32x4 __attribute__((ext_vector_type(4)));
typedef u32 u32x16 __attribute__((ext_vector_type(16)));

#ifdef __AMDGCN__

#define KERNEL(name) \
  __attribute__((reqd_work_group_size(GROUP_SIZE, 1, 1))) kernel void name(global const u64 *restrict in, global u64 *restrict out)
#define GLOBAL global
#define SHARED local
#define TABLE constant
#define LOCAL_ID __builtin_amdgcn_workitem_id_x()
#define GROUP_ID __builtin_amdgcn_workgroup_id_x()
#define BARRIER() \
  (__builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup"), __builtin_amdgcn_s_barrier(), \
   __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup"))
#define ON_GPU(gpu, host) (gpu)

#else

#define KERNEL(name) \
  static void name(const u64 *in, u64 *out); \
  __attribute__((constructor)) static void add_##name(void) { add_kernel(#name, name); } \
  static void name(const u64 *in, u64 *out)
#define GLOBAL
#define SHARED static
#define TABLE static const
#define LOCAL_ID local_id
#define GROUP_ID group_id
#define BARRIER() pthread_barrier_wait(&barrier)
#define ON_GPU(gpu, host) (host)

#endif

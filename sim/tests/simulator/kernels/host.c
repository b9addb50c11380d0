// Runs every kernel on the host, a thread for each invocation of a workgroup. Reads the input from stdin, and writes
// each kernel's name in 64 bytes, then its output.

#include <pthread.h>
#include <stdio.h>

#include "portable.h"

static struct Kernel {
  const char *name;
  void (*run)(const u64 *in, u64 *out);
  u64 out[GROUPS * GROUP_SIZE];
} kernels[256];
static u32 kernel_count;
static u64 input[3 * GROUPS * GROUP_SIZE];
static pthread_barrier_t barrier;
static _Thread_local u32 local_id, group_id;

static void add_kernel(const char *name, void (*run)(const u64 *in, u64 *out)) {
  kernels[kernel_count].name = name;
  kernels[kernel_count++].run = run;
}

#include "kernels.cl"

static void *invocation(void *id) {
  local_id = (u64)id;
  for (u32 i = 0; i < kernel_count; i++)
    for (group_id = 0; group_id < GROUPS; group_id++) kernels[i].run(input, kernels[i].out);
  return NULL;
}

int main(void) {
  pthread_t threads[GROUP_SIZE];
  if (fread(input, sizeof input, 1, stdin) != 1) return 1;
  pthread_barrier_init(&barrier, NULL, GROUP_SIZE);
  for (u64 id = 0; id < GROUP_SIZE; id++) pthread_create(&threads[id], NULL, invocation, (void *)id);
  for (u64 id = 0; id < GROUP_SIZE; id++) pthread_join(threads[id], NULL);
  for (u32 i = 0; i < kernel_count; i++) {
    printf("%-64s", kernels[i].name);
    fwrite(kernels[i].out, sizeof kernels[i].out, 1, stdout);
  }
  return 0;
}

// The driver's own disk cache: a file for each key. Trouble with it costs only a compile.

#include "skeleton.h"
#include <limits.h>
#include <unistd.h>

// Null if it cannot be read.
void *read_file(const char *path, size_t *bytes) {
    FILE *file = fopen(path, "rb");
    if (!file) return NULL;
    long size = fseek(file, 0, SEEK_END) == 0 ? ftell(file) : 0;
    void *contents = zeros(size > 0 ? size : 0, 1);
    rewind(file);
    *bytes = fread(contents, 1, size > 0 ? size : 0, file);
    fclose(file);
    return contents;
}

static void path_of(char path[PATH_MAX], const char *folder, const uint8_t key[WJ_HASH_BYTES], const char *suffix) {
    char name[2 * WJ_HASH_BYTES + 1];
    for (int i = 0; i < WJ_HASH_BYTES; i++) sprintf(&name[2 * i], "%02x", key[i]);
    require(snprintf(path, PATH_MAX, "%s/%s%s", folder, name, suffix) < PATH_MAX, "the cache's path is too long");
}

// Null for a miss. `wj_binary_load` refuses what is damaged.
wj_binary *cache_load(const char *folder, const uint8_t key[WJ_HASH_BYTES]) {
    char path[PATH_MAX];
    path_of(path, folder, key, "");
    size_t bytes;
    void *contents = read_file(path, &bytes);
    wj_binary *binary = NULL;
    if (contents) wj_binary_load(contents, bytes, &binary);
    free(contents);
    return binary;
}

void cache_store(const char *folder, const uint8_t key[WJ_HASH_BYTES], const wj_binary *binary) {
    size_t bytes;
    check(wj_binary_serialize(binary, NULL, &bytes));
    void *contents = zeros(bytes, 1);
    check(wj_binary_serialize(binary, contents, &bytes));

    char path[PATH_MAX], temporary[PATH_MAX];
    path_of(path, folder, key, "");
    path_of(temporary, folder, key, ".XXXXXX");
    int file = mkstemp(temporary);
    if (file >= 0) {
        bool is_whole = write(file, contents, bytes) == (ssize_t)bytes;
        if (close(file) != 0 || !is_whole || rename(temporary, path) != 0) unlink(temporary);
    }
    free(contents);
}

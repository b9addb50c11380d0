# Source this in bash or zsh to use the wavejit beside it: the command, the library, and the driver as the only one.
# shellcheck shell=bash
wavejit_root=$(cd "$(dirname "${BASH_SOURCE:-$0}")" && pwd)
export PATH="$wavejit_root/bin:$PATH"
export PKG_CONFIG_PATH="$wavejit_root/lib/pkgconfig${PKG_CONFIG_PATH:+:$PKG_CONFIG_PATH}"
export LD_LIBRARY_PATH="$wavejit_root/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
# Older loaders know only the second name.
export VK_DRIVER_FILES="$wavejit_root/share/vulkan/icd.d/wavejit_icd.json"
export VK_ICD_FILENAMES="$VK_DRIVER_FILES"
unset wavejit_root

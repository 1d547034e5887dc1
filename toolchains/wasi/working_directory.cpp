// WASI has no working directory, and its C library starts every program in "/". A host that opens
// the whole file system, as run.py does, can name another.
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

extern "C" [[gnu::constructor, gnu::used]] void rt_enter_working_directory() {
  const char* folder = std::getenv("RT_WORKING_DIRECTORY");
  if (folder == nullptr || chdir(folder) == 0) return;
  std::perror(folder);
  std::exit(1);
}

// This file is compiled for glibc and linked with musl. Each structure ends at a guard page, so a
// function that takes it for a larger one crashes.
#include <doctest/doctest.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <clocale>
#include <csetjmp>
#include <csignal>
#include <filesystem>
#include <locale>
#include <sstream>
#include <stdexcept>
#include <string>
#include <thread>

#include "tests/support/guarded.h"

namespace rt::test {
namespace {

TEST_CASE("a file beyond 4 GB has its size, name and contents") {
  constexpr off_t kOffset = off_t{5} << 30;
  std::string folder = std::filesystem::temp_directory_path() / "rt-XXXXXX";
  REQUIRE(mkdtemp(folder.data()) != nullptr);
  const std::string path = folder + "/large";
  const int file = open(path.c_str(), O_RDWR | O_CREAT, 0600);
  REQUIRE(lseek(file, kOffset, SEEK_SET) == kOffset);
  REQUIRE(write(file, "abc", 3) == 3);

  const Guarded<struct stat> info(1);
  REQUIRE(fstat(file, info.data()) == 0);
  CHECK(info[0].st_size == kOffset + 3);
  CHECK(info[0].st_mode == (S_IFREG | 0600));
  CHECK(std::abs(info[0].st_mtime - std::time(nullptr)) < 3600);
  REQUIRE(stat(folder.c_str(), info.data()) == 0);
  CHECK(S_ISDIR(info[0].st_mode));

  char letter = 0;
  CHECK(pread(file, &letter, 1, kOffset + 1) == 1);
  CHECK(letter == 'b');
  // QEMU 7 cuts the offset of a mapping to 32 bits.
  constexpr off_t kMapped = off_t{3} << 30;
  REQUIRE(lseek(file, kMapped, SEEK_SET) == kMapped);
  REQUIRE(write(file, "def", 3) == 3);
  void* mapping = mmap(nullptr, 3, PROT_READ, MAP_PRIVATE, file, kMapped);
  REQUIRE(mapping != MAP_FAILED);
  CHECK(std::string(static_cast<char*>(mapping), 3) == "def");
  munmap(mapping, 3);
  close(file);

  const std::filesystem::directory_entry entry = *std::filesystem::directory_iterator(folder);
  CHECK(entry.path() == path);
  CHECK(entry.file_size() == kOffset + 3);
  CHECK(std::filesystem::remove_all(folder) == 2);
}

TEST_CASE("the clocks agree, and a date is right") {
  const Guarded<time_t> seconds(1);
  const Guarded<timeval> coarse(1);
  const Guarded<timespec> fine(1);
  std::time(seconds.data());
  REQUIRE(gettimeofday(coarse.data(), nullptr) == 0);
  REQUIRE(clock_gettime(CLOCK_REALTIME, fine.data()) == 0);
  CHECK(seconds[0] > 1'700'000'000);
  CHECK(std::abs(coarse[0].tv_sec - seconds[0]) < 3600);
  CHECK(std::abs(fine[0].tv_sec - seconds[0]) < 3600);

  seconds[0] = 1'000'000'000;
  const Guarded<tm> date(1);
  char text[32] = {};
  std::strftime(text, sizeof(text), "%a %d %b %Y %T", gmtime_r(seconds.data(), date.data()));
  CHECK(std::string(text) == "Sun 09 Sep 2001 01:46:40");
}

TEST_CASE("the classic locale is ASCII") {
  const std::locale classic;
  for (int code = 0; code < 256; ++code) {
    CAPTURE(code);
    const auto letter = static_cast<char>(code);
    const bool upper = code >= 'A' && code <= 'Z';
    const bool lower = code >= 'a' && code <= 'z';
    CHECK(std::isalpha(letter, classic) == (upper || lower));
    CHECK(std::isdigit(letter, classic) == (code >= '0' && code <= '9'));
    CHECK(std::isspace(letter, classic) == (code == ' ' || (code >= '\t' && code <= '\r')));
    CHECK(std::tolower(letter, classic) == static_cast<char>(upper ? code + 32 : code));
    CHECK(std::toupper(letter, classic) == static_cast<char>(lower ? code - 32 : code));
  }
  CHECK(std::string(std::localeconv()->decimal_point) == ".");
  CHECK_THROWS_AS(std::locale("de_DE.UTF-8"), std::runtime_error);

  std::stringstream stream;
  stream << "  " << 1234.5;
  double number = 0;
  stream >> number;
  CHECK(number == 1234.5);
}

TEST_CASE("a handler can jump out of a signal") {
  static const Guarded<__jmp_buf_tag> target(1);
  const Guarded<struct sigaction> action(1);
  action[0].sa_handler = [](int) { siglongjmp(target.data(), 1); };
  action[0].sa_flags = SA_RESETHAND;
  sigemptyset(&action[0].sa_mask);
  REQUIRE(sigaction(SIGUSR1, action.data(), nullptr) == 0);
  if (sigsetjmp(target.data(), 1) == 0) {
    std::raise(SIGUSR1);
    FAIL("the handler did not jump");
  }
  REQUIRE(sigaction(SIGUSR1, nullptr, action.data()) == 0);
  CHECK((action[0].sa_handler == SIG_DFL));
}

TEST_CASE("locks and the system's numbers") {
  const Guarded<pthread_mutex_t> mutex(1);
  const Guarded<pthread_cond_t> condition(1);
  REQUIRE(pthread_mutex_init(mutex.data(), nullptr) == 0);
  REQUIRE(pthread_cond_init(condition.data(), nullptr) == 0);
  CHECK(pthread_mutex_lock(mutex.data()) == 0);
  CHECK(pthread_mutex_trylock(mutex.data()) == EBUSY);
  CHECK(sysconf(_SC_PAGESIZE) == static_cast<long>(getauxval(AT_PAGESZ)));
  CHECK(sysconf(_SC_PHYS_PAGES) > 1000);
  CHECK(sysconf(_SC_NPROCESSORS_ONLN) > 0);
  CHECK(SIGSTKSZ >= 8192);
}

TEST_CASE("a thread has megabytes of stack, catches exceptions and destroys its objects") {
  static std::string events;
  struct Noted {
    ~Noted() { events += name; }
    char name;
  };
  std::thread([] {
    thread_local const Noted first = {'1'};
    thread_local const Noted second = {'2'};
    volatile char stack[4 << 20];
    for (size_t end = sizeof(stack); end > 0; end -= 1024) stack[end - 1] = 1;
    try {
      throw std::runtime_error("caught ");
    } catch (const std::exception& error) {
      events += error.what();
    }
  }).join();
  CHECK(events == "caught 21");
}

TEST_CASE("a fortified copy stops at an overflow") {
  for (const size_t wanted : {8, 9}) {
    const pid_t child = fork();
    if (child == 0) {
      std::signal(SIGABRT, [](int) { _exit(1); });
      char to[16];
      const volatile size_t size = wanted;
      __builtin___memcpy_chk(to, "0123456789", size, 8);
      _exit(to[7] == '7' ? 0 : 2);
    }
    int status = 0;
    REQUIRE(waitpid(child, &status, 0) == child);
    CHECK(WEXITSTATUS(status) == (wanted > 8 ? 1 : 0));
  }
}

}  // namespace
}  // namespace rt::test

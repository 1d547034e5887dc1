// Exceptions behave as the standard says. On WASI they run on toolchains/wasi.
#include <doctest/doctest.h>

#include <cstdint>
#include <memory>
#include <new>
#include <stdexcept>
#include <string>
#include <vector>

namespace {

struct Counted {
  Counted() { ++alive; }
  Counted(const Counted&) { ++alive; }
  Counted& operator=(const Counted&) = delete;
  virtual ~Counted() { --alive; }

  static inline int alive = 0;
  int mark = 7;
};

struct Twofold : Counted, std::out_of_range {
  Twofold() : std::out_of_range("twofold") {}
};

/// What the first clause that fits makes of the exception.
[[gnu::noinline]] std::string caught(void (*thrower)()) {
  try {
    const auto local = std::make_unique<Counted>();
    thrower();
  } catch (const std::bad_alloc&) {
    return "bad_alloc";
  } catch (const std::invalid_argument&) {
    return "invalid_argument";
  } catch (const std::logic_error& error) {
    return error.what();
  } catch (int number) {
    return std::to_string(number);
  } catch (...) {
    return "other";
  }
  return "nothing";
}

TEST_CASE("the first clause that fits catches, and everything is destroyed") {
  CHECK(caught([] {}) == "nothing");
  CHECK(caught([] { throw std::invalid_argument(""); }) == "invalid_argument");
  CHECK(caught([] { throw Twofold(); }) == "twofold");
  CHECK(caught([] { throw 5; }) == "5");
  CHECK(caught([] { throw Counted(); }) == "other");
  CHECK(Counted::alive == 0);
}

TEST_CASE("an exception passes clauses that do not fit, and can be thrown again") {
  CHECK(caught([] {
          try {
            try {
              throw Twofold();
            } catch (const std::runtime_error&) {
              FAIL("the wrong clause");
            }
          } catch (Counted& counted) {
            CHECK(caught([] { throw 1; }) == "1");
            CHECK(caught([] { throw; }) == "twofold");
            CHECK(counted.mark == 7);
            throw;
          }
        }) == "twofold");
  CHECK(Counted::alive == 0);
}

TEST_CASE("a handler can throw another exception") {
  CHECK(caught([] {
          try {
            throw Twofold();
          } catch (const std::exception&) {
            throw 2;
          }
        }) == "2");
  CHECK(Counted::alive == 0);
}

void take_eight_gibibytes() {
  std::vector<std::unique_ptr<char[]>> hoard(8);
  for (auto& piece : hoard) piece = std::make_unique_for_overwrite<char[]>(size_t{1} << 30);
  CHECK(hoard.back() == hoard.front());
}

TEST_CASE("the standard library throws") {
  CHECK(caught([] { CHECK(std::stoi("x") == 0); }) == "invalid_argument");
  CHECK(caught(take_eight_gibibytes) == "bad_alloc");
}

}  // namespace

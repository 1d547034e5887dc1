#include "runtime/tasks/image/exponential.h"

#include <doctest/doctest.h>

#include <cmath>

TEST_CASE("the exponential is within one unit in the last place") {
  int misses = 0;
  for (int step = -120000; step <= 100000; ++step) {
    const float x = static_cast<float>(step) / 1000;
    const auto expected = static_cast<float>(std::exp(static_cast<double>(x)));
    const float actual = rt::image::exponential(x);
    misses += static_cast<int>(std::nextafter(actual, expected) != expected);
  }
  CHECK(misses == 0);
  CHECK(rt::image::exponential(0) == 1);
  CHECK(rt::image::exponential(-INFINITY) == 0);
  CHECK(rt::image::exponential(INFINITY) == INFINITY);
  CHECK(std::isnan(rt::image::exponential(NAN)));
}

// Before 3.14, Python ends a daemon thread that asks for the GIL during shutdown by unwinding its
// stack, which aborts the process at the first noexcept frame. These put such a thread to sleep
// instead, as later versions do.
#pragma once

#include <Python.h>
#include <unistd.h>

#include <memory>

namespace rt::python {

/// `step` must not throw, so that only the end of the thread can leave it early.
template <class Step>
[[gnu::noinline]] void finish_or_sleep(const Step& step) {
  struct Guard {
    bool finished = false;
    ~Guard() {
      if (finished) return;
      while (true) pause();
    }
  } guard;
  step();
  guard.finished = true;
}

/// Calls `work`, which must touch no Python object, while other Python threads run.
template <class Work>
auto without_gil(const Work& work) {
  const auto restore = [](PyThreadState* state) {
    finish_or_sleep([&] { PyEval_RestoreThread(state); });
  };
  const std::unique_ptr<PyThreadState, decltype(restore)> released(PyEval_SaveThread(), restore);
  return work();
}

/// Calls back into Python from inside without_gil(). `work` must not throw.
template <class Work>
void with_gil(const Work& work) {
  finish_or_sleep([&] {
    const PyGILState_STATE state = PyGILState_Ensure();
    work();
    PyGILState_Release(state);
  });
}

}  // namespace rt::python

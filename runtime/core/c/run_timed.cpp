// Apart from the rest, so that only a program that calls this needs a clock.
#include "rt/timer.h"
#include "runtime/core/c/bridge.h"

rt_code rt_session_run_timed(rt_session* session, double* seconds, size_t count, rt_error* error) {
  RT_NOT_NULL(session);
  RT_NOT_NULL(seconds);
  rt::OperatorTimer timer({seconds, count});
  return rt::c::report(session->session->run(&timer), error);
}

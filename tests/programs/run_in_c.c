/* Runs modèle-模型.rtm of the working folder on two threads, with 0, 0.25, ... 1.5, 0, ... in its
 * float input. Prints the kernel set, and then each word of the first output. It is linked with
 * rt.dll. */
#include <rt/rt.h>
#include <stdio.h>

static rt_code run(const rt_model* model, rt_error* error) {
  const rt_session_options options = {.threads = 2};
  const rt_port_info port = rt_model_input(model, 0);
  rt_session* session = NULL;
  void* input = NULL;
  rt_code code = rt_session_create(model, &options, &session, error);
  if (code == RT_OK) code = rt_session_resize_input(session, 0, &port.max_shape, &input, error);
  if (code == RT_OK) {
    const size_t count = rt_shape_elements(&port.max_shape);
    for (size_t i = 0; i < count; ++i) ((float*)input)[i] = (float)(i % 7) / 4;
    code = rt_session_run(session, error);
  }
  if (code == RT_OK) {
    const rt_tensor output = rt_session_output(session, 0);
    printf("%s\n", rt_session_isa(session));
    for (size_t i = 0; i < rt_shape_elements(&output.shape); ++i) {
      printf("%u\n", ((const unsigned*)output.data)[i]);
    }
  }
  rt_session_destroy(session);
  return code;
}

int main(void) {
  rt_error error;
  rt_model* model = NULL;
  rt_code code = rt_model_open("mod\xC3\xA8le-\xE6\xA8\xA1\xE5\x9E\x8B.rtm", NULL, &model, &error);
  if (code == RT_OK) code = run(model, &error);
  if (code != RT_OK) printf("%s\n", error.message);
  rt_model_close(model);
  return code != RT_OK;
}

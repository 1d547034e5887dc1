/* Runs the model in argv[1] on the floats of standard input, and writes its first output. */
#include <rt/rt.h>
#include <stdio.h>

int main(int argc, char** argv) {
  rt_error error = {RT_INVALID_ARGUMENT, "give a model, and its input on standard input"};
  rt_session_options options = {.threads = 2};
  rt_model* model = NULL;
  rt_session* session = NULL;
  rt_shape shape;
  rt_tensor output;
  void* input = NULL;

  if (argc != 2 || rt_model_open(argv[1], NULL, &model, &error) != RT_OK) goto failed;
  shape = rt_model_input(model, 0).max_shape;
  if (rt_session_create(model, &options, &session, &error) != RT_OK ||
      rt_session_resize_input(session, 0, &shape, &input, &error) != RT_OK ||
      fread(input, sizeof(float) * rt_shape_elements(&shape), 1, stdin) != 1 ||
      rt_session_run(session, &error) != RT_OK) {
    goto failed;
  }
  output = rt_session_output(session, 0);
  fwrite(output.data, sizeof(float), rt_shape_elements(&output.shape), stdout);
  rt_session_destroy(session);
  rt_model_close(model);
  return 0;

failed:
  fprintf(stderr, "%s\n", error.message);
  return 1;
}

/* Prints the five classes that a model scores highest for a JPEG or PNG photo. In C99.
 *
 *   convert resnet18.onnx -o resnet18.rtm --camera-input --labels labels.txt --calibration photos
 *           --resize crop:256 --mean 0.485,0.456,0.406 --std 0.229,0.224,0.225
 *   classify resnet18.rtm photo.jpg
 */
#include <rt/rt.h>
#include <rt/rt_image.h>
#include <stb/stb_image.h>
#include <stdio.h>
#include <stdlib.h>

enum { SHOWN = 5 };

struct Guess {
  size_t index;
  float score;
};

static void print_best(const rt_model* model, const float* scores, size_t classes) {
  /* Highest first. The spare place takes what drops out. */
  struct Guess best[SHOWN + 1];
  size_t count = 0;
  for (size_t i = 0; i < classes; ++i) {
    size_t place = count;
    for (; place > 0 && best[place - 1].score < scores[i]; --place) best[place] = best[place - 1];
    best[place] = (struct Guess){i, scores[i]};
    if (count < SHOWN) ++count;
  }
  for (size_t i = 0; i < count; ++i) {
    char label[256];
    rt_model_label(model, best[i].index, label, sizeof(label));
    printf("%7.3f %5zu  %s\n", best[i].score, best[i].index, label);
  }
}

/* Gives what went wrong, or null. */
static const char* classify(const char* path, const rt_frame* photo, rt_error* error) {
  rt_model* model = NULL;
  rt_session* session = NULL;
  const char* problem = error->message;
  if (rt_model_open(path, NULL, &model, error) == RT_OK &&
      rt_session_create(model, NULL, &session, error) == RT_OK &&
      rt_session_set_image(session, photo, NULL, NULL, error) == RT_OK &&
      rt_session_run(session, error) == RT_OK) {
    const rt_tensor scores = rt_session_output(session, 0);
    problem = scores.dtype == RT_FLOAT32 ? NULL : "this example needs a model with float32 scores";
    if (problem == NULL) print_best(model, scores.data, rt_shape_elements(&scores.shape));
  }
  rt_session_destroy(session);
  rt_model_close(model);
  return problem;
}

int main(int argc, char** argv) {
  if (argc != 3) {
    fputs("usage: classify MODEL.rtm PHOTO\n", stderr);
    return 2;
  }
  int width = 0, height = 0;
  uint8_t* pixels = stbi_load(argv[2], &width, &height, NULL, 3);
  if (pixels == NULL) {
    fprintf(stderr, "classify: cannot read %s (%s); give a JPEG or PNG\n", argv[2],
            stbi_failure_reason());
    return EXIT_FAILURE;
  }
  const rt_frame photo = {
      .pixels = pixels, .width = width, .height = height, .format = RT_PIXELS_RGB};
  rt_error error;
  const char* problem = classify(argv[1], &photo, &error);
  stbi_image_free(pixels);
  if (problem != NULL) fprintf(stderr, "classify: %s\n", problem);
  return problem == NULL ? EXIT_SUCCESS : EXIT_FAILURE;
}

/* Makes the call of rt/rt_encoder.h that suits a model, and prints a line for each result.
 * Usage: encode_in_c MODEL.rtm TEXT OTHER, where OTHER is a pair's second text or a question. */
#include <rt/rt_encoder.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static rt_error error;

static void check(rt_code code) {
  if (code == RT_OK) return;
  fprintf(stderr, "%s\n", error.message);
  exit(1);
}

static void print_labels(const rt_text_label* labels, size_t count) {
  for (size_t i = 0; i < count; ++i) {
    printf("%.9g %zu %s\n", (double)labels[i].score, labels[i].index, labels[i].name);
  }
}

static void embed_and_rank(rt_encoder* encoder, const char* text, const char* other) {
  rt_text_embedding embedding;
  check(rt_encoder_embed(encoder, text, strlen(text), NULL, &embedding, &error));
  for (size_t i = 0; i < embedding.count; ++i) printf("%.9g\n", (double)embedding.values[i]);
  const char* documents[] = {other, text};
  const rt_ranked_text* ranking = NULL;
  check(rt_encoder_rerank(encoder, text, strlen(text), documents, NULL, 2, &ranking, &error));
  for (size_t i = 0; i < 2; ++i) printf("%.9g %zu\n", (double)ranking[i].score, ranking[i].index);
}

static void call(rt_encoder* encoder, const char* text, const char* other) {
  const size_t length = strlen(text);
  rt_text_classes classes;
  const rt_mask_fill* fills = NULL;
  const rt_text_span* spans = NULL;
  size_t count = 0;
  switch (rt_encoder_task(encoder)) {
    case RT_TEXT_EMBED: embed_and_rank(encoder, text, other); return;
    case RT_TEXT_CLASSIFY:
      check(rt_encoder_classify(encoder, text, length, other, strlen(other), &classes, &error));
      print_labels(classes.labels, classes.count);
      return;
    case RT_TEXT_FILL_MASKS:
      check(rt_encoder_fill_masks(encoder, text, length, 5, &fills, &count, &error));
      for (size_t i = 0; i < count; ++i) print_labels(fills[i].tokens, fills[i].count);
      return;
    case RT_TEXT_FIND_ENTITIES:
      check(rt_encoder_find_entities(encoder, text, length, &spans, &count, &error));
      break;
    case RT_TEXT_ANSWER:
      check(rt_encoder_answer(encoder, other, strlen(other), text, length, 1, &spans, &count,
                              &error));
      break;
  }
  for (size_t i = 0; i < count; ++i) {
    printf("%.9g %zu %zu %s\n", (double)spans[i].score, spans[i].begin, spans[i].end,
           spans[i].label);
  }
}

int main(int argc, char** argv) {
  if (argc != 4) return 2;
  rt_model* model = NULL;
  check(rt_model_open(argv[1], NULL, &model, &error));
  rt_encoder* encoder = NULL;
  check(rt_encoder_create(model, NULL, &encoder, &error));
  call(encoder, argv[2], argv[3]);
  rt_text_embedding embedding;
  const int takes_null = rt_encoder_embed(encoder, NULL, 1, NULL, &embedding, NULL) == RT_OK;
  rt_encoder_destroy(encoder);
  rt_model_close(model);
  return takes_null;
}

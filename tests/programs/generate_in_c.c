/* Takes a model, a question and a text. Prints, each with a zero after it: the answer as it
 * streams, the whole answer, four tokens that continue the text, the same from its ids, and what
 * comes before a callback stops it. Then it prints the counts of that last generation. */
#include <rt/rt_text.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static rt_error error;

static void require(bool condition, const char* problem) {
  if (condition) return;
  fprintf(stderr, "%s\n", problem);
  exit(EXIT_FAILURE);
}

static void check(rt_code code) { require(code == RT_OK, error.message); }

static bool print_piece(void* go_on, const char* piece, size_t length) {
  require(strlen(piece) == length, "no zero follows a piece");
  fputs(piece, stdout);
  return *(bool*)go_on;
}

static void print_result(const rt_generation* result, rt_stop_reason reason) {
  require(result->stop_reason == reason, "it stopped for another reason");
  fwrite(result->text, 1, result->text_length + 1, stdout);
}

static void backward(void* user, size_t count, rt_task task, const void* argument) {
  (void)user;
  while (count-- > 0) task(argument, count, count % 3);
}

int main(int argc, char** argv) {
  require(argc == 4, "usage: generate_in_c MODEL.rtm QUESTION TEXT");
  const char *question = argv[2], *text = argv[3];
  rt_model* model = NULL;
  check(rt_model_open(argv[1], NULL, &model, &error));
  const rt_thread_pool pool = {.threads = 3, .parallel_for = backward};
  rt_generator* generator = NULL;
  check(
      rt_generator_create(model, &(rt_session_options){.thread_pool = &pool}, &generator, &error));

  bool go_on = true;
  const rt_generate_options streamed = {.on_text = print_piece, .user = &go_on};
  const rt_chat_message message = {"user", question};
  rt_generation result;
  check(rt_generator_chat(generator, &message, 1, &streamed, &result, &error));
  putchar(0);
  print_result(&result, RT_STOP_END_TOKEN);

  const rt_generate_options four = {.max_tokens = 4};
  check(rt_generator_complete(generator, text, strlen(text), &four, &result, &error));
  print_result(&result, RT_STOP_MAX_TOKENS);

  int64_t* ids = NULL;
  size_t count = 0;
  check(rt_tokenizer_encode(rt_generator_tokenizer(generator), text, strlen(text), NULL, &ids,
                            &count, &error));
  check(rt_generator_complete_ids(generator, ids, count, &four, &result, &error));
  require(result.token_count == 4, "the tokens are miscounted");
  print_result(&result, RT_STOP_MAX_TOKENS);

  go_on = false;
  check(rt_generator_complete_ids(generator, ids, count, &streamed, &result, &error));
  require(result.stop_reason == RT_STOP_CANCELLED, "the callback did not stop it");
  putchar(0);
  printf("%zu tokens, %zu cached, %zu held, %zu threads", result.prompt_tokens,
         result.cached_tokens, rt_generator_position(generator), rt_generator_threads(generator));

  rt_generator_cancel(generator);
  check(rt_generator_chat(generator, &message, 1, NULL, &result, &error));
  require(result.stop_reason == RT_STOP_CANCELLED && result.token_count == 0,
          "a cancel did not stop the prompt");
  check(rt_generator_complete_ids(generator, ids, count, &four, &result, &error));
  require(result.token_count == 4, "a cancel stopped two calls");
  rt_generator_cancel(generator);
  rt_generator_clear_cancel(generator);
  check(rt_generator_complete_ids(generator, ids, count, &four, &result, &error));
  require(result.token_count == 4, "a cancel was not withdrawn");

  require(rt_generator_complete(generator, NULL, 0, &(rt_generate_options){.sampler.top_p = 2},
                                NULL, NULL) == RT_INVALID_ARGUMENT,
          "a top_p of 2 was taken");
  rt_generate_options own = {.max_tokens = 4, .sampler = rt_generator_sampler_options(generator)};
  require(own.sampler.repetition_penalty > 0, "the model has no settings");
  check(rt_generator_complete_ids(generator, ids, count, &own, &result, &error));
  char whole[256];
  snprintf(whole, sizeof whole, "%s", result.text);
  const char* const stops[] = {"never written", whole};
  own.stop = stops;
  own.stop_count = 2;
  check(rt_generator_complete_ids(generator, ids, count, &own, &result, &error));
  require(result.stop_reason == RT_STOP_STRING && result.text_length == 0,
          "a stop string did not end the text");
  rt_text_free(ids);
  rt_generator_destroy(generator);
  rt_model_close(model);
  return EXIT_SUCCESS;
}

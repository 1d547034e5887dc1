/* The C API of librt, in C99. It mirrors rt/model.h and rt/session.h.
 *
 * A call that can fail returns a code, and describes the failure in its last argument unless that
 * is null. It reports a null pointer as an error too. A call that cannot fail takes a null handle
 * for an empty one. Texts that come from a model live as long as it does. Zero an options struct
 * before filling it in: zero is always the default, and later versions may add fields, so
 * compile against the headers of the library that you link. Enumerators keep their numbers. */
#ifndef RT_RT_H
#define RT_RT_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* NOLINTBEGIN(modernize-*, readability-identifier-naming): this is C */

typedef enum rt_code {
  RT_OK,
  /* The caller passed something that does not fit the model. */
  RT_INVALID_ARGUMENT,
  /* The file is not an .rtm, or is damaged. */
  RT_INVALID_MODEL,
  /* This build or this CPU lacks something that was asked for. */
  RT_UNSUPPORTED,
  RT_OUT_OF_MEMORY,
  /* The operating system refused. */
  RT_SYSTEM,
  RT_CANCELLED,
  /* The model needs more memory or work than the caller's rt_model_options allow. */
  RT_OVER_LIMIT
} rt_code;

typedef struct rt_error {
  rt_code code;
  /* Names the cause and, where there is one, the remedy. */
  char message[320];
} rt_error;

/* Of the library that is linked, such as "0.1.0". */
const char* rt_version(void);

/* Tensors */

typedef enum rt_dtype {
  RT_FLOAT32,
  RT_UINT8,
  RT_INT8,
  RT_INT32,
  RT_INT64,
  RT_BOOL,
  RT_INT16,
  RT_UINT16,
  RT_UINT32,
  RT_UINT64,
  RT_FLOAT16,
  RT_BFLOAT16,
  RT_FLOAT64
} rt_dtype;

#define RT_MAX_RANK 8

typedef struct rt_shape {
  size_t rank;
  int64_t sizes[RT_MAX_RANK];
} rt_shape;

/* Dense row-major elements that something else owns. */
typedef struct rt_tensor {
  rt_dtype dtype;
  rt_shape shape;
  const void* data;
} rt_tensor;

/* Bytes in one element; 0 for a type that does not exist. */
size_t rt_dtype_size(rt_dtype dtype);
/* As NumPy spells it, such as "float32". */
const char* rt_dtype_name(rt_dtype dtype);
size_t rt_shape_elements(const rt_shape* shape);

/* Models */

/* A verified, immutable view of an .rtm file. Any number of threads and sessions may share one. It
 * must outlive its sessions. */
typedef struct rt_model rt_model;

/* Room for an rt_model, in a program that has no heap. */
typedef struct rt_model_storage {
  uint64_t reserved[16];
} rt_model_storage;

/* How far to trust a file. A model that is over a limit is refused with RT_OVER_LIMIT: when it is
 * opened if that shows already, and else by the session. A limit of 0 is none. */
typedef struct rt_model_options {
  /* If not 0, opening does rt_model_check_hash() whatever `skip_hash` says. */
  int check_hash;
  /* On the memory of each session. */
  uint64_t max_memory_bytes;
  /* On each run, counted as in rt_model_work(). */
  uint64_t max_work;
  /* If not 0, opening leaves out rt_model_check_hash(). It then reads no weight, and a damaged one
   * gives wrong results in silence. */
  int skip_hash;
  /* The graph that the model describes, and that its sessions start with; null for the first. */
  const char* graph;
} rt_model_options;

typedef struct rt_port_info {
  const char* name;
  rt_dtype dtype;
  /* The shapes when every dimension is at its minimum, and at its maximum. */
  rt_shape min_shape, max_shape;
  /* For each axis, the name of the dimension that it is, or "". */
  const char* dimensions[RT_MAX_RANK];
  /* A stored q stands for (q - zero_point) * scale. The scale is 0 if the port is not quantized. */
  float scale;
  int zero_point;
  /* Of a float input, the least and greatest value that calibration saw; both 0 without any. */
  float calibrated_min, calibrated_max;
} rt_port_info;

typedef struct rt_operator_info {
  /* Such as "Conv"; the node's name in the source model; and such as "int8" or "float32". */
  const char *type, *name, *precision;
  /* When every dimension is at its maximum. */
  rt_shape output_shape;
  uint64_t multiply_adds;
  /* Such as "winograd": what this CPU runs at those shapes. Empty where there is no choice. */
  const char* kernel;
} rt_operator_info;

/* Maps the file, and copies no weight. To check the hash of a large file it may start up to three
 * threads, which have ended when it returns. `options` may be null, here and below. */
rt_code rt_model_open(const char* path, const rt_model_options* options, rt_model** model,
                      rt_error* error);
/* Uses bytes that the caller keeps alive and unchanged, aligned to 16, or to 64 for speed. The
 * handle lies in `storage`, or on the heap if that is null. */
rt_code rt_model_view(const void* bytes, size_t size, const rt_model_options* options,
                      rt_model_storage* storage, rt_model** model, rt_error* error);
void rt_model_close(rt_model* model);

/* The whole file. `size` may be null. */
const void* rt_model_bytes(const rt_model* model, size_t* size);
/* Reads the whole file, and fails if any byte has changed since it was written. */
rt_code rt_model_check_hash(const rt_model* model, rt_error* error);

/* A file may hold several graphs over the same weights. An index past the count gives "". */
size_t rt_model_graph_count(const rt_model* model);
const char* rt_model_graph_name(const rt_model* model, size_t index);

size_t rt_model_input_count(const rt_model* model);
size_t rt_model_output_count(const rt_model* model);
size_t rt_model_operator_count(const rt_model* model);
/* An index past the count gives an empty description. */
rt_port_info rt_model_input(const rt_model* model, size_t index);
rt_port_info rt_model_output(const rt_model* model, size_t index);
rt_operator_info rt_model_operator(const rt_model* model, size_t index);
/* The error lists the names that exist. */
rt_code rt_model_find_input(const rt_model* model, const char* name, size_t* index,
                            rt_error* error);
rt_code rt_model_find_output(const rt_model* model, const char* name, size_t* index,
                             rt_error* error);

/* How many tokens the cache of a decoder holds at most; 0 for a model without a cache. */
size_t rt_model_context(const rt_model* model);
/* What the tensors take. rt_session_memory_bytes() adds scratch and bookkeeping. */
uint64_t rt_model_arena_bytes(const rt_model* model);
uint64_t rt_model_arena_lower_bound_bytes(const rt_model* model);
/* The multiply-adds of a run at the largest shapes, plus the elements that it reads and writes. */
uint64_t rt_model_work(const rt_model* model);

/* Text that travels with the model, or null. A zero follows it. `length` may be null. */
const char* rt_model_metadata(const rt_model* model, const char* key, size_t* length);
size_t rt_model_metadata_count(const rt_model* model);
const char* rt_model_metadata_key(const rt_model* model, size_t index);
size_t rt_model_label_count(const rt_model* model);
/* Copies the name of a class as snprintf() would, and gives its whole length. An index past the
 * count gives "". */
size_t rt_model_label(const rt_model* model, size_t index, char* buffer, size_t capacity);

/* Sessions */

/* The memory and threads for running one model. Once it is made, none of its calls allocates. One
 * thread at a time may use it, but for rt_session_cancel(). A child of fork() may use and destroy
 * it, and then computes on the calling thread alone. */
typedef struct rt_session rt_session;

/* The most stack that a call declared here takes in an optimized build, on the calling thread and
 * on each thread of a pool. */
#define RT_STACK_BYTES 32768

typedef void (*rt_task)(const void* argument, size_t index, size_t thread);

/* Puts librt on an app's own threads. */
typedef struct rt_thread_pool {
  size_t threads;
  /* Calls `task` once for each index below `count`, and returns when all calls have. Calls that
   * overlap in time must be given different values of `thread`, each below `threads`. */
  void (*parallel_for)(void* user, size_t count, rt_task task, const void* argument);
  void* user;
} rt_thread_pool;

typedef struct rt_session_options {
  /* How many threads compute, the caller's included; 1 by default. Results do not depend on it. */
  size_t threads;
  /* Used in place of `threads`. The struct is copied. */
  const rt_thread_pool* thread_pool;
  /* The kernel set, such as "scalar" or "avx2"; by default the best that this CPU runs. */
  const char* isa;
  /* At least rt_session_memory_bytes(), at any alignment, and kept alive by the caller. The handle
   * lies there too. Without it the session allocates. */
  void* memory;
  size_t memory_bytes;
  /* If not 0, an input that lies far outside the range that calibration saw is clipped, and does
   * not fail the run. */
  int skip_range_check;
  /* If not 0, a NaN or an infinity that is quantized with a fixed scale does not fail the run. NaN
   * then counts as 0, and infinity as the end of the range. */
  int skip_finite_check;
  /* If not 0, a run may reuse the memory of the inputs, so the session can be smaller. Each input
   * that is not bound must then be set before every run. */
  int discard_inputs;
  /* For a model that draws random numbers. One seed gives the same numbers on every CPU. */
  uint64_t seed;
} rt_session_options;

/* Watches a run. Either function may be null. Of the calls that change the session, they may make
 * only rt_session_cancel(). */
typedef struct rt_observer {
  void (*before)(void* user, size_t index);
  /* `output` is the operator's first, and valid during the call. */
  void (*after)(void* user, size_t index, const rt_tensor* output, uint64_t multiply_adds);
  void* user;
} rt_observer;

rt_code rt_session_memory_bytes(const rt_model* model, const rt_session_options* options,
                                size_t* bytes, rt_error* error);
rt_code rt_session_create(const rt_model* model, const rt_session_options* options,
                          rt_session** session, rt_error* error);
void rt_session_destroy(rt_session* session);

/* Goes on with another graph of the file, to which all indices then refer. The state stays, and is
 * how graphs share values. Inputs must be set again, nothing stays bound, and the last outputs are
 * lost. Selecting the present graph changes nothing. */
rt_code rt_session_select(rt_session* session, const char* graph, rt_error* error);

/* Copies a tensor in. An input keeps its shape and contents from run to run, and must be set
 * before the first. A call that fails changes nothing. */
rt_code rt_session_set_input(rt_session* session, size_t index, const rt_tensor* tensor,
                             rt_error* error);
rt_code rt_session_set_named_input(rt_session* session, const char* name, const rt_tensor* tensor,
                                   rt_error* error);
/* Sets an input's shape, and gives its memory for the caller to fill in place. The bytes that it
 * did not hold before are zeros. */
rt_code rt_session_resize_input(rt_session* session, size_t index, const rt_shape* shape,
                                void** data, rt_error* error);
/* Reads an input straight from the caller's memory, until it is next set, resized or bound. The
 * data must be aligned to 16 bytes, and be no output in the session's own memory. The caller keeps
 * it alive, and may change it between runs. */
rt_code rt_session_bind_input(rt_session* session, size_t index, const rt_tensor* tensor,
                              rt_error* error);
/* Computes an output straight into the caller's memory, which must be aligned to 16 bytes and
 * overlap nothing else that is bound. A run whose result does not fit fails. Null undoes it. */
rt_code rt_session_bind_output(rt_session* session, size_t index, void* buffer, size_t size,
                               rt_error* error);
/* Sets a dimension that is no axis of an input, such as a decoder's "logit_rows". */
rt_code rt_session_set_dimension(rt_session* session, const char* name, int64_t value,
                                 rt_error* error);

/* A run that fails leaves the inputs and the state as they were. */
rt_code rt_session_run(rt_session* session, rt_error* error);
rt_code rt_session_run_observed(rt_session* session, const rt_observer* observer, rt_error* error);
/* Adds the time of each of the first `count` operators to its element of `seconds`. */
rt_code rt_session_run_timed(rt_session* session, double* seconds, size_t count, rt_error* error);
/* Makes one run fail with RT_CANCELLED before its next operator: the run in progress, or else the
 * next. Any thread, a signal handler or an observer may call it. */
void rt_session_cancel(rt_session* session);
/* Withdraws a cancellation that has stopped no run yet. */
void rt_session_clear_cancel(rt_session* session);

/* Valid from a successful run until the next one starts, an input changes or the output is bound.
 * An index past the count gives an empty tensor, and so does any index unless the last run
 * succeeded. */
rt_tensor rt_session_output(const rt_session* session, size_t index);
rt_code rt_session_named_output(const rt_session* session, const char* name, rt_tensor* tensor,
                                rt_error* error);

/* Returns the state that the model carries from run to run to zeros, and empties its cache. */
void rt_session_reset_state(rt_session* session);
/* Starts the model's random numbers afresh, as in a new session with this seed. Otherwise each run
 * draws new ones. */
void rt_session_set_seed(rt_session* session, uint64_t seed);
/* How many tokens the cache holds. */
size_t rt_session_position(const rt_session* session);
/* Forgets the tokens from `position` on. */
rt_code rt_session_rewind(rt_session* session, size_t position, rt_error* error);

const char* rt_session_isa(const rt_session* session);
size_t rt_session_threads(const rt_session* session);

/* NOLINTEND(modernize-*, readability-identifier-naming) */

#ifdef __cplusplus
}
#endif

#endif

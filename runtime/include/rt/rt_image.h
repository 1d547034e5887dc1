/* Camera frames and photos as a model's input, and its outputs as classes, boxes or a mask, in C99.
 * It mirrors rt/image.h, and keeps the conventions of rt/rt.h. Link rt::image. */
#ifndef RT_RT_IMAGE_H
#define RT_RT_IMAGE_H

#include "rt/rt.h"

#ifdef __cplusplus
extern "C" {
#endif

/* NOLINTBEGIN(modernize-*, readability-identifier-naming): this is C */

/* The order of a pixel's bytes in memory. Alpha is ignored. */
typedef enum rt_pixel_format {
  RT_PIXELS_RGB,
  RT_PIXELS_BGR,
  RT_PIXELS_RGBA,
  RT_PIXELS_BGRA,
  RT_PIXELS_GREY,
  /* A plane of Y, and one with a U and a V for each 2x2 pixels. BT.601, with Y from 16 to 235. */
  RT_PIXELS_NV12,
  /* The same with Y from 0 to 255, as in JPEG and from Android's cameras. */
  RT_PIXELS_NV12_FULL_RANGE
} rt_pixel_format;

/* Pixels that the caller owns, in rows from the top. A side has from 1 to 65535. */
typedef struct rt_frame {
  const uint8_t* pixels;
  int width, height;
  rt_pixel_format format;
  /* The bytes from one row to the next; 0 if the rows have no padding. */
  size_t stride;
  /* For NV12: (height + 1) / 2 rows of (width + 1) / 2 pairs. If null, they follow the rows of Y.
   */
  const uint8_t* chroma;
  /* 0 for the stride of Y, rounded up to an even number. */
  size_t chroma_stride;
} rt_frame;

/* How a frame gets the input's proportions. */
typedef enum rt_fit {
  /* As `convert --resize` said; without a model, a crop. */
  RT_FIT_DEFAULT,
  /* Covers the input, and keeps the centre. */
  RT_FIT_CROP,
  RT_FIT_STRETCH,
  /* Keeps the whole frame, centred between grey bars. */
  RT_FIT_LETTERBOX
} rt_fit;

/* Where a frame went. Pixel (x, y) of the input is (x * scale_x + offset_x, y * scale_y + offset_y)
 * in the frame. Multiply coordinates that run from 0 to 1 by `width` and `height` first. */
typedef struct rt_placement {
  /* Of the input. */
  int width, height;
  float scale_x, scale_y, offset_x, offset_y;
  int frame_width, frame_height;
} rt_placement;

typedef struct rt_image_options {
  rt_fit fit;
} rt_image_options;

/* Fills the image input of a session whose model was converted with --camera-input, or at least
 * with --resize, --mean, --std or --bgr. `options` and `placement` may be null. */
rt_code rt_session_set_image(rt_session* session, const rt_frame* frame,
                             const rt_image_options* options, rt_placement* placement,
                             rt_error* error);

/* Dense rows of RGB (3 channels) or grey (1) that the caller owns. */
typedef struct rt_canvas {
  uint8_t* pixels;
  int width, height, channels;
} rt_canvas;

/* The same without a session. For a crop, `short_side` is 0, or what the frame's short side is
 * scaled to first, as in `--resize crop:256`. `placement` may be null. */
rt_code rt_resize_frame(const rt_frame* frame, const rt_canvas* canvas, rt_fit fit, int short_side,
                        rt_placement* placement, rt_error* error);

/* What a model's outputs mean, as `convert` stored it. */
typedef enum rt_image_task {
  RT_TASK_NONE,
  RT_TASK_CLASSIFY,
  RT_TASK_DETECT,
  RT_TASK_SEGMENT
} rt_image_task;

/* Fails if the metadata is damaged, or does not fit the outputs. */
rt_code rt_model_task(const rt_model* model, rt_image_task* task, rt_error* error);

/* The name of a class, which points into the model. No zero ends it: print it with "%.*s". */
typedef struct rt_label {
  const char* text;
  int length;
} rt_label;

/* It allows for labels that leave out the background, and is empty if their number does not fit
 * the classes. */
rt_label rt_model_class_label(const rt_model* model, int class_index);

/* The calls below read the outputs of the last run, whatever their type, for the first image of the
 * batch. They fail if the model has another task, or if a number that they need is NaN. */

typedef struct rt_prediction {
  int class_index;
  float probability;
  rt_label label;
} rt_prediction;

/* Puts up to `capacity` of the likeliest classes into `best`, in descending order. */
rt_code rt_session_top_classes(const rt_session* session, rt_prediction* best, size_t capacity,
                               size_t* count, rt_error* error);

typedef struct rt_detection {
  /* In pixels of the frame, and clipped to it. */
  float left, top, right, bottom;
  int class_index;
  float probability;
  rt_label label;
} rt_detection;

typedef struct rt_detect_options {
  /* A box needs a greater probability. 0 stands for 0.25 with the YOLO layouts, and else for 0.5.
   */
  float threshold;
  /* Where the layout needs non-maximum suppression, a box is dropped if its intersection over union
   * with a better one of its class is greater than this. 0 stands for 0.45. */
  float iou;
} rt_detect_options;

/* Puts up to `capacity` of the likeliest objects into `found`, in descending order. `placement` is
 * what rt_session_set_image() gave. `options` may be null. */
rt_code rt_session_detect(const rt_session* session, const rt_placement* placement,
                          const rt_detect_options* options, rt_detection* found, size_t capacity,
                          size_t* count, rt_error* error);

/* In a mask, a pixel that a crop cut off, or to which the model gave a negative class. */
#define RT_NO_CLASS 65535

/* Writes the class of each pixel of the frame, in dense rows from the top. `capacity` counts the
 * elements of `mask`, and must be at least frame_width * frame_height. */
rt_code rt_session_segment(const rt_session* session, const rt_placement* placement, uint16_t* mask,
                           size_t capacity, rt_error* error);

/* NOLINTEND(modernize-*, readability-identifier-naming) */

#ifdef __cplusplus
}
#endif

#endif

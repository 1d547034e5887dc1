/* Camera frames and photos as a model's input, in C99. It mirrors rt/image.h, and keeps the
 * conventions of rt/rt.h. Link rt::image. */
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

/* NOLINTEND(modernize-*, readability-identifier-naming) */

#ifdef __cplusplus
}
#endif

#endif

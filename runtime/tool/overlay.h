#pragma once

#include "runtime/files/photo/photo.h"
#include "runtime/tool/answer.h"

namespace rt::tool {

/// Draws an answer onto the photo that it is about: boxes with captions, a tinted mask with a
/// legend, or the list of classes. What a mask has no class for is darkened.
void draw_overlay(const Answer& answer, io::Photo& photo);

}  // namespace rt::tool

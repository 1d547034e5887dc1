// A small bitmap font for captions, so that a board needs no font files. It has digits, capitals,
// which also serve for the small letters, and some punctuation.
#pragma once

namespace rt::tool {

inline constexpr int kGlyphWidth = 5, kGlyphHeight = 7;

bool has_glyph(char letter);

/// Counts from the top left of the glyph. A letter that the font lacks is blank.
bool is_inked(char letter, int x, int y);

}  // namespace rt::tool

#include "runtime/tool/font.h"

#include <string_view>

namespace rt::tool {
namespace {

constexpr std::string_view kLetters = "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789%.,-_'/():+ ";
constexpr size_t kGlyphsInStrip = 12;

/// The glyphs of kLetters in strips, with a column between each two.
// clang-format off
constexpr std::string_view kRows[] = {
    " ###  ####   #### ####  ##### #####  #### #   #  ###    ### #   # #    ",
    "#   # #   # #     #   # #     #     #     #   #   #       # #  #  #    ",
    "#   # #   # #     #   # #     #     #     #   #   #       # # #   #    ",
    "##### ####  #     #   # ####  ####  #  ## #####   #       # ##    #    ",
    "#   # #   # #     #   # #     #     #   # #   #   #       # # #   #    ",
    "#   # #   # #     #   # #     #     #   # #   #   #   #   # #  #  #    ",
    "#   # ####   #### ####  ##### #      ###  #   #  ###   ###  #   # #####",

    "#   # #   #  ###  ####   ###  ####   #### ##### #   # #   # #   # #   #",
    "## ## ##  # #   # #   # #   # #   # #       #   #   # #   # #   # #   #",
    "# # # ##  # #   # #   # #   # #   # #       #   #   # #   # #   #  # # ",
    "# # # # # # #   # ####  #   # ####   ###    #   #   # #   # # # #   #  ",
    "#   # #  ## #   # #     # # # #  #      #   #   #   #  # #  # # #  # # ",
    "#   # #  ## #   # #     #  #  #   #     #   #   #   #  # #  ## ## #   #",
    "#   # #   #  ###  #      ## # #   # ####    #    ###    #   #   # #   #",

    "#   # #####  ###    #    ###  ####     #  #####  ###  #####  ###   ### ",
    "#   #     # #   #  ##   #   #     #   ##  #     #         # #   # #   #",
    " # #     #  #  ##   #       #     #  # #  ####  #        #  #   # #   #",
    "  #     #   # # #   #      #   ###  #  #      # ####     #   ###   ####",
    "  #    #    ##  #   #     #       # #####     # #   #   #   #   #     #",
    "  #   #     #   #   #    #        #    #  #   # #   #   #   #   #     #",
    "  #   #####  ###   ###  ##### ####     #   ###   ###    #    ###   ### ",

    "##  #                           #       #    #   #                     ",
    "##  #                           #       #   #     #     #     #        ",
    "   #                                   #   #       #          #        ",
    "  #                ###                #    #       #        #####      ",
    " #                                   #     #       #          #        ",
    "#  ##         #                     #       #     #     #     #        ",
    "#  ##   #    #          #####       #        #   #                     ",
};
// clang-format on

size_t index_of(char letter) {
  const bool small = letter >= 'a' && letter <= 'z';
  return kLetters.find(small ? static_cast<char>(letter - 'a' + 'A') : letter);
}

}  // namespace

bool has_glyph(char letter) { return index_of(letter) != std::string_view::npos; }

bool is_inked(char letter, int x, int y) {
  const size_t index = index_of(letter);
  if (index == std::string_view::npos) return false;
  const std::string_view row = kRows[index / kGlyphsInStrip * kGlyphHeight + y];
  return row[index % kGlyphsInStrip * (kGlyphWidth + 1) + x] == '#';
}

}  // namespace rt::tool

// What the rt tool asks about its own process. Each system has it in its folder's
// tools/process.cpp.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace rt::platform {

/// To be called first, with the arguments of main(). Gives those after the program's name, in
/// UTF-8. From then on the standard streams carry bytes unchanged, and a write that is too large
/// fails instead of ending the process.
std::vector<std::string> start_process(int argc, char** argv);

/// Of the machine. Zero where the system does not tell.
uint64_t physical_memory_bytes();
/// The memory of this process that no file backs. Nothing where the system does not tell.
std::optional<int64_t> private_memory_bytes();

bool input_is_terminal();
/// What to type to end the input of a terminal.
const char* end_of_input_keys();
/// The next line of the standard input, in UTF-8 and without its '\n'. Nothing at the end.
std::optional<std::string> read_line();

/// Makes Ctrl-C call `handler`, which may only do what is safe in a signal handler. Null restores
/// what Ctrl-C did before.
void on_interrupt(void (*handler)(int));

}  // namespace rt::platform

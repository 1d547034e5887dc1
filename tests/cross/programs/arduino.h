// As much of Arduino as the exported sketch uses. The program ends at its first delay().
#pragma once

#include <cstdio>
#include <cstdlib>

struct SerialPort {
  void begin(int /*baud*/) {}
  void print(char character) { std::putchar(character); }
  void print(unsigned char number) { std::printf("%d", number); }
  void println(const char* text = "") { std::puts(text); }
};
static SerialPort Serial;

inline void delay(int /*milliseconds*/) { std::exit(0); }

void setup();
void loop();

int main() {
  setup();
  loop();
}

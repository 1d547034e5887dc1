// Succeeds only on a core that can load a word from an odd address.
int main() {
  static const int kWords[2] = {};
  int word = 1;
  __asm__("ldr %0, [%1]" : "=l"(word) : "l"(reinterpret_cast<const char*>(kWords) + 1) : "memory");
  return word;
}

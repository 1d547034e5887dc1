// Placeholders that let the library link until each table has its own file.
namespace rt::kernels {
struct IntegerKernels {};
struct FloatKernels {};
struct VectorKernels {};
namespace RT_ISA {
[[gnu::weak]] extern const IntegerKernels kInteger{};
[[gnu::weak]] extern const FloatKernels kFloat{};
[[gnu::weak]] extern const VectorKernels kVector{};
}  // namespace RT_ISA
}  // namespace rt::kernels

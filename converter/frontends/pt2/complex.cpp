#include "converter/frontends/pt2/complex.h"

#include <map>

#include "converter/lower/einsum.h"
#include "converter/lower/elementwise.h"
#include "converter/lower/shapes.h"

namespace rt::converter::pt2 {
namespace {

using lower::Complex;
using lower::interleaved;

/// These move, pick or add up elements, and so treat both parts alike.
constexpr std::string_view kLinear =
    "view view_copy reshape view_as flatten unflatten squeeze unsqueeze permute transpose t "
    "numpy_T "
    "movedim expand expand_as slice select narrow split chunk unbind unfold diagonal as_strided "
    "slice_scatter select_scatter repeat repeat_interleave roll flip pad reflection_pad1d "
    "replication_pad1d index index_select gather index_put triu tril where masked_fill neg sum "
    "mean "
    "cumsum alias zeros zeros_like full full_like scalar_tensor fft_fftshift fft_ifftshift";
/// These look at no element, and give real numbers.
constexpr std::string_view kBlind = "sym_size sym_numel _assert_tensor_metadata ones ones_like";

/// The lowering of a function of one or two complex numbers.
template <auto kFunction>
Value of_complex(const Call& call) {
  const auto given = [](auto result) {
    if constexpr (std::is_same_v<decltype(result), Complex>) {
      return interleaved(result);
    } else {
      return result;
    }
  };
  const Complex first = complex_operand(call, 0);
  if constexpr (std::is_invocable_v<decltype(kFunction), Complex>) {
    return given(kFunction(first));
  } else {
    return given(kFunction(first, complex_operand(call, 1)));
  }
}

Complex times(Complex a, Complex b) { return lower::product(a, b); }
Complex squared(Complex z) { return times(z, z); }
Complex reciprocal(Complex z) { return lower::quotient({scalar_like(z.real, 1)}, z); }
Complex exponential(Complex z) { return lower::polar(lower::exp(z.real), z.imaginary_or_zeros()); }
Complex logarithm(Complex z) { return {lower::log(lower::magnitude(z)), lower::phase(z)}; }
Complex matrix_product(Complex a, Complex b) { return lower::product(a, b, matmul); }

Complex root(Complex z) {
  return lower::polar(lower::sqrt(lower::magnitude(z)), lower::phase(z) * 0.5);
}

/// It is 0 for 0.
Complex direction(Complex z) {
  return lower::quotient(z, {lower::threshold(lower::magnitude(z), 0, 1)});
}

Complex power(Complex z, Complex exponent) {
  if (exponent.imaginary) return exponential(times(exponent, logarithm(z)));
  if (uniform_value(exponent.real) == 2 && exponent.real.rank() == 0) return squared(z);
  return lower::polar(lower::power(lower::magnitude(z), exponent.real),
                      lower::phase(z) * exponent.real);
}

/// One operand, plus or minus `alpha` times the other.
template <int kFirst, int kSign>
Value add(const Call& call) {
  Complex other = complex_operand(call, 1 - kFirst);
  if (call.has("alpha")) other = times(other, complex_operand(call, "alpha"));
  other = times(other, {scalar(call.graph(), kSign)});
  return interleaved(lower::sum(complex_operand(call, kFirst), other));
}

/// The tensors of a list, all as complex ones.
Values promoted(const Call& call, Key key) {
  Values all = call.tensors(key);
  if (all.empty()) fail("it needs at least one tensor");
  for (size_t i = 0; i < all.size(); ++i) {
    if (!call.is_complex(key, i)) all[i] = interleaved({cast(all[i], DType::Float32)});
  }
  return all;
}

Value cat(const Call& call) {
  const Values parts = promoted(call, 0);
  return concat(parts, normalize_axis(call.integer("dim", 0), parts[0].rank() - 1));
}

Value stack(const Call& call) {
  const Values parts = promoted(call, 0);
  return lower::stack(parts, normalize_axis(call.integer("dim", 0), parts[0].rank()));
}

Value einsum(const Call& call) {
  const Values operands = promoted(call, 1);
  if (operands.size() != 2) fail("of complex tensors it takes two; write it as a chain of those");
  return interleaved(lower::product(lower::parts_of(operands[0]), lower::parts_of(operands[1]),
                                    [&](Value a, Value b) {
                                      return lower::einsum(call.text(0), {a, b});
                                    }));
}

/// To another type, which may drop the imaginary part.
Value converted(const Call& call) {
  if (call.gives_complex() && call.is_complex(0)) return call.self();
  const Complex z = complex_operand(call, 0);
  if (call.gives_complex()) return interleaved(z);
  return call.dtype() == DType::Bool ? lower::magnitude(z) : z.real;
}

/// It shows elements of any type, as a view must.
template <Value Complex::*kPart>
Value part(const Call& call) {
  return call.is_complex(0) ? lower::parts_of(call.self()).*kPart : call.self();
}

Value conjugate(const Call& call) {
  return call.is_complex(0) ? of_complex<lower::conjugate>(call) : call.self();
}

/// What takes the place of an operator's own lowering when a node has complex numbers.
Operators replacements() {
  return {
      {"add", add<0, 1>},
      {"sub", add<0, -1>},
      {"rsub", add<1, -1>},
      {"mul", of_complex<times>},
      {"div", of_complex<lower::quotient>},
      {"reciprocal", of_complex<reciprocal>},
      {"square", of_complex<squared>},
      {"sqrt", of_complex<root>},
      {"pow", of_complex<power>},
      {"exp", of_complex<exponential>},
      {"log", of_complex<logarithm>},
      {"abs", of_complex<lower::magnitude>},
      {"sgn", of_complex<direction>},
      {"matmul mm bmm", of_complex<matrix_product>},
      {"einsum", einsum},
      {"cat", cat},
      {"stack", stack},
      {"to clone", converted},
  };
}

Values for_each_part(const Operator& op, const Call& call) {
  Values results = call.on_part(Call::Part::Real, op);
  if (!call.gives_complex()) return results;
  const Values imaginary = call.on_part(Call::Part::Imaginary, op);
  for (size_t i = 0; i < results.size(); ++i) {
    if (results[i]) results[i] = interleaved({results[i], imaginary[i]});
  }
  return results;
}

Values for_real_part(const Operator& op, const Call& call) {
  Values results = call.on_part(Call::Part::Real, op);
  if (call.gives_complex() && !results.empty()) results[0] = interleaved({results[0]});
  return results;
}

using Lowering = std::function<Values(const Operator&, const Call&)>;

/// By the row of the operator, so that one name stands for all of that row's.
std::map<const Operator*, Lowering> list_lowerings() {
  std::map<const Operator*, Lowering> all;
  const auto enter = [&](std::string_view names, const Lowering& lowering) {
    for (const std::string_view name : words_of(names)) {
      all[find_operator({.op = fmt::format("aten.{}", name)}).op] = lowering;
    }
  };
  for (const Operators& family : {complex_operators(), signal_operators(), replacements()}) {
    for (const Operator& own : family) {
      enter(own.names, [own](const Operator& /*op*/, const Call& call) { return own.lower(call); });
    }
  }
  enter(kLinear, for_each_part);
  enter(kBlind, for_real_part);
  return all;
}

}  // namespace

Values lower_call(const Operator& op, const Call& call) {
  if (!call.has_complex()) return op.lower(call);
  static const std::map<const Operator*, Lowering> lowerings = list_lowerings();
  const auto found = lowerings.find(&op);
  if (found == lowerings.end()) {
    fail("it is not supported on complex numbers; apply it to their real and imaginary parts");
  }
  return found->second(op, call);
}

Complex complex_operand(const Call& call, Key key) {
  const Value x = cast(call.tensor(key), DType::Float32);
  return call.is_complex(key) ? lower::parts_of(x) : Complex{x};
}

Operators complex_operators() {
  using C = const Call&;
  return {
      {"view_as_real view_as_complex", +[](C c) { return c.self(); }, Sharing::Always},
      {"view_as_real_copy view_as_complex_copy", +[](C c) { return c.self(); }},
      {"real", part<&Complex::real>, Sharing::Always},
      {"imag", part<&Complex::imaginary>, Sharing::Always},
      {"complex",
       +[](C c) {
         return interleaved({c.self(), c.tensor(1)});
       }},
      {"polar", +[](C c) { return interleaved(lower::polar(c.self(), c.tensor(1))); }},
      {"angle", of_complex<lower::phase>},
      {"conj _conj conj_physical _conj_physical", conjugate},
  };
}

}  // namespace rt::converter::pt2

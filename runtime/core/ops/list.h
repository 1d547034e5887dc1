// One row for every operator, in the order of schema::Op. rows.h says what the columns mean. The
// includer defines RT_OPERATOR(name, first format, traits, kernels, attributes...).
// clang-format off
RT_OPERATOR(Reshape, 1, kMovesData, "")
RT_OPERATOR(Transpose, 1, kMovesData, "", A::VT_AXES)
RT_OPERATOR(Slice, 1, kMovesData, "", A::VT_STRIDES)
RT_OPERATOR(Expand, 1, kMovesData, "")
RT_OPERATOR(Concat, 1, kMovesData, "", A::VT_AXIS)
RT_OPERATOR(Pad, 1, kMovesData, "")
RT_OPERATOR(Gather, 1, kMovesData, "", A::VT_AXIS)
RT_OPERATOR(Sizes, 1, kOther, "")
RT_OPERATOR(Range, 1, kOther, "")
RT_OPERATOR(Cast, 1, kElementWise, "unary quantize dequantize", A::VT_DTYPE)
RT_OPERATOR(Unary, 1, kElementWise, "unary", A::VT_UNARY, A::VT_MIN, A::VT_MAX)
RT_OPERATOR(Binary, 1, kElementWise, "binary binary_bytes compare quantize dequantize",
            A::VT_BINARY, A::VT_MIN, A::VT_MAX, A::VT_QUANTIZATION)
RT_OPERATOR(Select, 1, kElementWise, "")
RT_OPERATOR(Reduce, 1, kOther,
            "reduce_rows reduce_bytes find_extremes quantize reduce_taps reduce_byte_taps "
            "average_byte_taps",
            A::VT_REDUCTION, A::VT_AXES, A::VT_QUANTIZATION)
RT_OPERATOR(Softmax, 1, kOther, "softmax", A::VT_LOGARITHM)
RT_OPERATOR(LayerNorm, 1, kOther, "layer_norm", A::VT_EPSILON, A::VT_CENTERED)
RT_OPERATOR(Pool, 1, kOther, "reduce_taps reduce_byte_taps average_byte_taps",
            kWindow, A::VT_REDUCTION, A::VT_CEIL_MODE, A::VT_COUNT_PADDING, A::VT_QUANTIZATION)
RT_OPERATOR(MatMul, 1, kOther, "every_kernel")
RT_OPERATOR(Linear, 1, kProduct, "", kOutputStage)
RT_OPERATOR(Conv, 1, kProduct, "", kOutputStage, kWindow)
RT_OPERATOR(DepthwiseConv, 1, kProduct, "", kOutputStage, kWindow)
RT_OPERATOR(Attention, 1, kOther, "every_kernel",
            A::VT_SCALE, A::VT_ZERO_MASKED_ROWS, A::VT_CAUSAL, A::VT_SPAN, A::VT_DTYPE)
RT_OPERATOR(Quantize, 1, kElementWise, "quantize", A::VT_QUANTIZATION, A::VT_DIVIDE)
RT_OPERATOR(Dequantize, 1, kElementWise, "dequantize", A::VT_QUANTIZATION)
RT_OPERATOR(DynamicQuantize, 1, kOther, "dynamic_quantize range quantize", A::VT_AXIS, A::VT_DIVIDE)
RT_OPERATOR(Lookup, 1, kOther, "lookup")
RT_OPERATOR(Scatter, 1, kOther, "every_kernel", A::VT_COMBINE, A::VT_BINARY)
RT_OPERATOR(TopK, 1, kOther, "every_kernel", A::VT_REDUCTION)
RT_OPERATOR(Trim, 1, kOther, "", A::VT_DIMENSION)
RT_OPERATOR(NonZero, 1, kOther, "")
RT_OPERATOR(NonMaxSuppression, 1, kOther, "every_kernel")
RT_OPERATOR(Resample, 1, kOther, "every_kernel", A::VT_AXIS)
RT_OPERATOR(Recurrent, 1, kOther, "every_kernel", A::VT_CELL, A::VT_STRIDES, A::VT_MIN, A::VT_MAX)
RT_OPERATOR(BlockLinear, 1, kOther,
            "dynamic_quantize range quantize reduce_bytes add_block unpack_nibbles "
            "dequantize_nibbles",
            kOutputStage, A::VT_BLOCK, A::VT_BITS)
RT_OPERATOR(Embedding, 1, kOther, "", A::VT_BLOCK, A::VT_BITS)
RT_OPERATOR(Copy, 2, kControl, "")
RT_OPERATOR(Loop, 2, kControl, "", A::VT_BODY, A::VT_TRIPS)
RT_OPERATOR(Assign, 2, kControl, "")
RT_OPERATOR(Random, 2, kOther, "", A::VT_AXIS)
// clang-format on

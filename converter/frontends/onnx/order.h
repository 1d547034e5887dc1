#pragma once

#include "converter/frontends/onnx/model.h"

namespace rt::converter::onnx {

/// Drops the nodes that no output depends on, and puts each of the others after its inputs. Nodes
/// that are in order, as the standard asks and graph editors forget, keep their order.
void order_nodes(Body& body);

}  // namespace rt::converter::onnx

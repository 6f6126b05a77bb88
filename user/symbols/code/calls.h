#pragma once

#include <functional>

#include "symbols/address_range.h"
#include "symbols/code/machine.h"

namespace rpcscope::symbols::code {

/// The machine is about to execute the instruction.
using CallVisitor = std::function<void(const Instruction&, const Machine&)>;

/// Visits each call in a function, and each jump that may be one. A register is known there if it has the
/// same constant on every way to that place. False, with nothing visited, if the function cannot be read
/// whole.
bool for_each_call(Image& image, const AddressRange& function, const CallVisitor& visit);

}  // namespace rpcscope::symbols::code

#include "symbols/rxgen_dispatcher.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>

#include "symbols/code/machine.h"
#include "symbols/function_ranges.h"
#include "symbols/section_reader.h"

namespace rpcscope::symbols {
namespace {

using code::Flow;
using code::Machine;
using code::Value;

constexpr std::uint64_t largest_eh_frame = std::uint64_t{1} << 20;
constexpr int longest_prologue = 48;
constexpr int longest_case = 400;
constexpr int most_opcode_trials = 1024;
constexpr std::uint64_t opcode_count = std::uint64_t{1} << 32;
constexpr Value the_call{.kind = Value::Kind::opaque};
constexpr Value xdr_decode{.kind = Value::Kind::constant, .number = 1};

/// A dispatcher, just after xdr_int has returned.
struct Decoded {
    Machine machine;
    std::uint64_t address = 0;
    Value xdr;
    Value opcode_place;
};

std::optional<Decoded> follow_prologue(code::Image& image, const AddressRange& function) {
    Decoded state{Machine(image), function.start};
    Machine& machine = state.machine;
    machine[machine.convention().arguments[0]] = the_call;
    for (int count = 0; count < longest_prologue && state.address < function.end; ++count) {
        const auto instruction = image.instruction_at(state.address);
        if (!instruction || (instruction->flow != Flow::next && instruction->flow != Flow::call)) break;
        if (instruction->flow == Flow::call) {
            const Value first = machine.argument(0);
            const Value second = machine.argument(1);
            if (first.kind != Value::Kind::stack) break;
            if (first == state.xdr && second.kind == Value::Kind::stack) {
                state.opcode_place = second;
            } else if (second == the_call && machine.argument(2) == xdr_decode) {
                state.xdr = first;
            } else {
                break;
            }
        }
        machine.execute(*instruction);
        state.address = instruction->end();
        if (state.opcode_place.kind == Value::Kind::stack) return state;
    }
    return std::nullopt;
}

/// What the dispatcher does with one opcode, if every argument can be decoded.
struct Trial {
    RxgenCase found;
    bool calls_anything = false;         ///< For an opcode that it does not know, it just returns.
    std::uint64_t alike = opcode_count;  ///< This many opcodes, from this one up, take the same way.
    std::optional<OpcodeSite> site;
};

/// How far the marked side of a comparison can rise before the outcome may change.
std::uint64_t distance_to_change(Machine::Flags flags) {
    if (flags.right.is_marked) std::swap(flags.left, flags.right);
    std::uint64_t least = opcode_count;
    for (const std::uint64_t edge :
         {flags.right.number, flags.right.number + 1, opcode_count / 2, opcode_count}) {
        const std::uint64_t distance = (edge - flags.left.number) % opcode_count;
        if (distance != 0) least = std::min(least, distance);
    }
    return least;
}

std::optional<OpcodeSite> site_at(std::uint64_t address, const code::Image& image, const Decoded& start,
                                  const Machine& machine) {
    const Value& stack_pointer = machine[machine.convention().stack_pointer];
    const GElf_Phdr* segment = image.segment_at(address);
    if (stack_pointer.kind != Value::Kind::stack || segment == nullptr) return std::nullopt;
    OpcodeSite site{address, address - segment->p_vaddr + segment->p_offset,
                    static_cast<std::int32_t>(start.opcode_place.number - stack_pointer.number),
                    static_cast<std::int32_t>(start.xdr.number - stack_pointer.number)};
    for (code::Register number = 0; number < code::register_count; ++number) {
        if (machine[number] == the_call) site.call_register = number;
    }
    return site;
}

Trial try_opcode(code::Image& image, const AddressRange& function, const Decoded& start,
                 std::uint32_t opcode) {
    Trial trial{.found = {.opcode = opcode}};
    Machine machine = start.machine;
    machine.store(start.opcode_place, sizeof opcode, Value::of(opcode, true));
    machine[machine.convention().result] = Value::of(1);
    std::uint64_t address = start.address;
    for (int count = 0; count < longest_case && address >= function.start && address < function.end;
         ++count) {
        const auto instruction = image.instruction_at(address);
        if (!instruction || instruction->flow == Flow::leave || instruction->flow == Flow::trap) break;
        const Value destination = machine.evaluate(instruction->destination);
        if (instruction->flow == Flow::call) {
            trial.calls_anything = true;
            if (machine.argument(0) == the_call) {
                trial.found.handler = destination.is_constant() ? destination.number : 0;
                break;
            }
        }
        const std::optional<bool> is_taken = machine.execute(*instruction);
        if (instruction->flow == Flow::call) machine[machine.convention().result] = Value::of(1);
        if (instruction->flow == Flow::branch && !is_taken) break;
        const bool jumps = is_taken.value_or(instruction->flow == Flow::jump);
        if (jumps && !destination.is_constant()) break;
        address = jumps ? destination.number : instruction->end();

        if (is_taken && (machine.compared().left.is_marked || machine.compared().right.is_marked)) {
            if (trial.found.address == 0) trial.site = site_at(instruction->address, image, start, machine);
            trial.alike = std::min(trial.alike, distance_to_change(machine.compared()));
            trial.found.address = address;
        } else if (jumps && destination.is_marked) {
            trial.alike = 1;
            trial.found.address = address;
        }
    }
    return trial;
}

/// A function that several cases pass the call to is one of Rx's own, such as the one that keeps statistics.
void forget_shared_handlers(std::vector<RxgenDispatcher>& dispatchers) {
    absl::flat_hash_map<std::uint64_t, int> uses;
    for (const RxgenDispatcher& dispatcher : dispatchers) {
        for (const RxgenCase& each : dispatcher.cases) ++uses[each.handler];
    }
    for (RxgenDispatcher& dispatcher : dispatchers) {
        for (RxgenCase& each : dispatcher.cases) {
            if (uses[each.handler] > 1) each.handler = 0;
        }
    }
}

/// Tries one opcode from each run that the comparisons treat alike, and each that a table has.
std::optional<RxgenDispatcher> read_dispatcher(code::Image& image, const AddressRange& function) {
    const auto start = follow_prologue(image, function);
    if (!start) return std::nullopt;
    RxgenDispatcher dispatcher{function};
    std::uint64_t opcode = 0;
    for (int trials = 0; opcode < opcode_count; ++trials) {
        const Trial trial = try_opcode(image, function, *start, static_cast<std::uint32_t>(opcode));
        if (!trial.site || trials == most_opcode_trials) return std::nullopt;
        dispatcher.site = *trial.site;
        if (trial.calls_anything) dispatcher.cases.push_back(trial.found);
        opcode += trial.calls_anything ? 1 : trial.alike;
    }
    return dispatcher.cases.size() >= 2 ? std::optional(std::move(dispatcher)) : std::nullopt;
}

}  // namespace

std::vector<RxgenDispatcher> find_rxgen_dispatchers(const ElfFile& file) {
    const auto image = code::Image::of(file);
    return image ? find_rxgen_dispatchers(file, *image) : std::vector<RxgenDispatcher>{};
}

std::vector<RxgenDispatcher> find_rxgen_dispatchers(const ElfFile& file, code::Image& image) {
    if (!file.is_within(SectionReader(file, file.section(".eh_frame")).header().sh_size, largest_eh_frame))
        return {};
    std::vector<RxgenDispatcher> dispatchers;
    for (const AddressRange& function : read_function_ranges(file, true)) {
        if (auto dispatcher = read_dispatcher(image, function)) dispatchers.push_back(std::move(*dispatcher));
    }
    if (image.is_exhausted()) return {};
    forget_shared_handlers(dispatchers);
    return dispatchers;
}

}  // namespace rpcscope::symbols

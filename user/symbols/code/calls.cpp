#include "symbols/code/calls.h"

#include <algorithm>
#include <set>
#include <vector>

namespace rpcscope::symbols::code {
namespace {

constexpr std::size_t most_instructions = 16'384;
constexpr std::size_t most_passes = 12;

bool falls_through(const Instruction& instruction) {
    return instruction.flow == Flow::next || instruction.flow == Flow::branch ||
           instruction.flow == Flow::call;
}

/// Constant propagation over the basic blocks of one function.
class ConstantFlow {
  public:
    ConstantFlow(Image& image, const AddressRange& function) : image_(image), function_(function) {}

    bool decode() {
        std::vector<std::uint64_t> starts{function_.start};
        for (std::uint64_t address = function_.start; address < function_.end;) {
            auto instruction = image_.instruction_at(address);
            if (!instruction || !image_.file().is_within(instructions_.size() + 1, most_instructions))
                return false;
            address = instruction->end();
            if (instruction->flow != Flow::next && instruction->flow != Flow::call) starts.push_back(address);
            if (const auto target = target_of(*instruction)) starts.push_back(*target);
            instructions_.push_back(std::move(*instruction));
        }
        std::ranges::sort(starts);
        for (std::size_t index = 0; index < instructions_.size(); ++index) {
            const std::uint64_t address = instructions_[index].address;
            // The padding before a block that only a table leads to is not a way into it.
            const bool follows_padding = index != 0 && is_padding(blocks_.back());
            if (std::ranges::binary_search(starts, address) || follows_padding)
                blocks_.push_back({address, index});
            ++blocks_.back().count;
        }
        return true;
    }

    /// A block that nothing is seen to lead to, such as a case of a switch, starts with nothing known.
    bool solve() {
        std::size_t steps = 0;
        for (std::size_t seed = 0; seed < blocks_.size(); ++seed) {
            if (blocks_[seed].is_reached || is_padding(blocks_[seed])) continue;
            enter(seed, Machine(image_));
            while (!pending_.empty()) {
                const std::size_t index = pending_.extract(pending_.begin()).value();
                const Block& block = blocks_[index];
                steps += block.count;
                if (!image_.file().is_within(steps, most_passes * instructions_.size()) ||
                    !image_.spend(block.count + 2))
                    return false;
                const Machine machine = run(block, nullptr);
                const Instruction& last = instructions_[block.first + block.count - 1];
                if (falls_through(last) && index + 1 < blocks_.size()) enter(index + 1, machine);
                if (const auto target = target_of(last)) enter_at(*target, machine);
            }
        }
        return true;
    }

    void visit_calls(const CallVisitor& visit) {
        for (const Block& block : blocks_) run(block, &visit);
    }

  private:
    struct Block {
        std::uint64_t address = 0;
        std::size_t first = 0;
        std::size_t count = 0;
        bool is_reached = false;
        RegisterSet known = 0;
        std::array<std::uint64_t, register_count> constants{};
    };

    [[nodiscard]] bool is_padding(const Block& block) const { return instructions_[block.first].is_padding; }

    /// Of a branch or jump within the function.
    [[nodiscard]] std::optional<std::uint64_t> target_of(const Instruction& instruction) const {
        const std::uint64_t target = instruction.destination.constant;
        const bool is_direct = (instruction.flow == Flow::branch || instruction.flow == Flow::jump) &&
                               instruction.destination.is_constant();
        return is_direct && target >= function_.start && target < function_.end ? std::optional(target)
                                                                                : std::nullopt;
    }

    void enter(std::size_t index, const Machine& machine) {
        Block& block = blocks_[index];
        RegisterSet agreed = 0;
        for (Register number = 0; number < register_count; ++number) {
            if (!block.is_reached) block.constants.at(number) = machine[number].number;
            if (machine[number] == Value::of(block.constants.at(number))) agreed |= set_of(number);
        }
        if (block.is_reached) agreed &= block.known;
        if (!block.is_reached || agreed != block.known) pending_.insert(index);
        block.is_reached = true;
        block.known = agreed;
    }

    void enter_at(std::uint64_t address, const Machine& machine) {
        const auto found = std::ranges::lower_bound(blocks_, address, {}, &Block::address);
        if (found != blocks_.end() && found->address == address) enter(found - blocks_.begin(), machine);
    }

    Machine run(const Block& block, const CallVisitor* visit) {
        Machine machine(image_);
        for (Register number = 0; number < register_count; ++number) {
            if ((block.known & set_of(number)) != 0) machine[number] = Value::of(block.constants.at(number));
        }
        for (const Instruction& instruction : std::span(instructions_).subspan(block.first, block.count)) {
            const bool leaves = instruction.flow == Flow::jump && !target_of(instruction);
            if (visit != nullptr && (instruction.flow == Flow::call || leaves))
                (*visit)(instruction, machine);
            machine.execute(instruction);
        }
        return machine;
    }

    Image& image_;
    AddressRange function_;
    std::vector<Instruction> instructions_;
    std::vector<Block> blocks_;
    std::set<std::size_t> pending_;
};

}  // namespace

bool for_each_call(Image& image, const AddressRange& function, const CallVisitor& visit) {
    ConstantFlow flow(image, function);
    if (!flow.decode() || !flow.solve()) return false;
    flow.visit_calls(visit);
    return true;
}

}  // namespace rpcscope::symbols::code

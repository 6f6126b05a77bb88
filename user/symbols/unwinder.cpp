#include "symbols/unwinder.h"

#include <cstring>

#include "symbols/architecture.h"

namespace rpcscope::symbols {
namespace {

constexpr std::size_t max_frames = 256;

/// No register that matters here is ever 0, and pages that could not be copied read as 0.
constexpr std::uint64_t unknown = 0;

/// The registers of one frame after another.
class Cursor {
  public:
    Cursor(const Registers& registers, std::span<const std::uint8_t> stack)
        : registers_(registers), stack_start_(registers.sp), stack_(stack) {}

    [[nodiscard]] std::uint64_t pc() const { return registers_.pc; }

    [[nodiscard]] std::uint32_t offset_of_pc() const { return offset_of_pc_; }

    bool step_to_caller(const FrameRule& rule) {
        const std::uint64_t cfa = evaluate(rule.cfa, unknown);
        // Only a function whose return address is still in the link register can do without a frame.
        const bool moves_up = cfa > registers_.sp || (cfa == registers_.sp && registers_.lr != unknown);
        if (cfa == unknown || !(moves_up || rule.signal)) return false;
        const Recipe& source = rule.return_address;
        offset_of_pc_ =
            source.load
                ? static_cast<std::uint32_t>(value_of(source.base, cfa) + source.offset - stack_start_)
                : Backtrace::in_register;
        registers_ = {.pc = architecture::strip_authentication(evaluate(rule.return_address, cfa)),
                      .sp = cfa,
                      .fp = evaluate(rule.frame_pointer, cfa),
                      .lr = unknown};
        return registers_.pc != unknown;
    }

  private:
    [[nodiscard]] std::uint64_t evaluate(const Recipe& recipe, std::uint64_t cfa) const {
        const std::uint64_t base = value_of(recipe.base, cfa);
        if (base == unknown) return unknown;
        const std::uint64_t sum = base + static_cast<std::uint64_t>(std::int64_t{recipe.offset});
        return recipe.load ? load(sum) : sum;
    }

    [[nodiscard]] std::uint64_t value_of(Recipe::Base base, std::uint64_t cfa) const {
        switch (base) {
            case Recipe::Base::sp: return registers_.sp;
            case Recipe::Base::fp: return registers_.fp;
            case Recipe::Base::lr: return registers_.lr;
            case Recipe::Base::cfa: return cfa;
            case Recipe::Base::unknown: break;
        }
        return unknown;
    }

    [[nodiscard]] std::uint64_t load(std::uint64_t address) const {
        std::uint64_t word = unknown;
        const std::uint64_t offset = address - stack_start_;
        if (offset < stack_.size() && stack_.size() - offset >= sizeof word) {
            std::memcpy(&word, &stack_[offset], sizeof word);
        }
        return word;
    }

    Registers registers_;
    std::uint32_t offset_of_pc_ = Backtrace::in_register;
    std::uint64_t stack_start_;
    std::span<const std::uint8_t> stack_;
};

}  // namespace

void Unwinder::unwind(AddressSpace& space, const Registers& registers, std::span<const std::uint8_t> stack,
                      Backtrace& into) {
    into.addresses.clear();
    into.offsets.clear();
    into.complete = false;
    into.met_unknown_code = false;
    if (registers.pc == unknown) return;
    into.addresses.push_back(registers.pc);
    into.offsets.push_back(Backtrace::in_register);

    Cursor cursor(registers, stack);
    const FrameRule* rule = rule_at(space, registers.pc);
    into.met_unknown_code = rule == nullptr;
    while (rule != nullptr && !rule->outermost && into.addresses.size() < max_frames) {
        if (!cursor.step_to_caller(*rule)) return;
        rule = rule_at(space, caller_instruction(rule, cursor.pc()));
        if (rule == nullptr) {
            into.met_unknown_code = true;
            return;
        }
        into.addresses.push_back(cursor.pc());
        into.offsets.push_back(cursor.offset_of_pc());
    }
    into.complete = rule != nullptr && rule->outermost;
}

const FrameRule* Unwinder::rule_at(AddressSpace& space, std::uint64_t address) {
    if (const FrameRule* cached = rules_.find({space.version(), address})) return cached;
    space.reread_if_old();
    const Region* code = space.find_code(address);
    if (code == nullptr) return nullptr;
    const FrameRule rule = code->file ? code->file->rule_at(address - code->bias) : FrameRule{};
    return &rules_.insert({space.version(), address}, rule);
}

}  // namespace rpcscope::symbols

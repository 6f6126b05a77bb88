#include "source/recording/encoder.h"

#include <absl/container/flat_hash_map.h>

#include <concepts>
#include <tuple>
#include <utility>

#include "source/recording/bytes.h"
#include "source/recording/footprint.h"
#include "source/recording/layouts.h"

namespace rpcscope::source::recording {
namespace {

using FlowKey = std::tuple<SocketId, Endpoint, Endpoint, Transport>;
static_assert(std::tuple_size_v<FlowKey> == member_count<Flow>());

/// Each entry's number, from 1. Shared objects are kept alive, or another could take their address.
struct DefinedSoFar {
    absl::flat_hash_map<ModuleRef, std::size_t> modules;
    absl::flat_hash_map<StackRef, std::size_t> stacks;
    absl::flat_hash_map<Label, std::size_t> labels;
    absl::flat_hash_map<FlowKey, std::size_t> flows;
    std::size_t bytes = 0;
};

/// It wraps around rather than overflow; the reader checks the range.
std::int64_t difference(Time time, Time base) {
    return static_cast<std::int64_t>(static_cast<std::uint64_t>(time.time_since_epoch().count()) -
                                     static_cast<std::uint64_t>(base.time_since_epoch().count()));
}

/// Fills in the byte at `start` with the length of what follows it.
void set_length(std::string& out, std::size_t start) {
    const std::size_t length = out.size() - start - 1;
    if (length < varint_continues) {
        out[start] = static_cast<char>(length);
        return;
    }
    std::string varint;
    append_varint(varint, length);
    out.replace(start, 1, varint);
}

}  // namespace

class Encoder::Implementation {
  public:
    void append(const Event& event, std::string& block) {
        block_ = &block;
        if (tables_.bytes > usual_table_bytes) {
            tables_ = {};
            append_varint(block, static_cast<unsigned>(Control::forget_definitions));
            append_varint(block, 0);
        }
        std::visit([this](const auto& alternative) { append_event(alternative); }, event);
        if (clipped_ != 0) append_event(Missed{now_, Miss::table_overflows, std::exchange(clipped_, 0)});
    }

  private:
    template <typename Kind>
    void append_event(const Kind& event) {
        record_.clear();
        append_varint(record_, Layout<Kind>::kind);
        append_signed(record_, difference(event.time, now_));
        now_ = event.time;
        put(record_, event);
        *block_ += record_;
    }

    template <typename Table, typename Value>
    std::size_t number_in(Table& table, const typename Table::key_type& key, Control kind,
                          const Value& value) {
        if (const auto known = table.find(key); known != table.end()) return known->second;
        std::string definition;
        append_varint(definition, static_cast<unsigned>(kind));
        if constexpr (Described<Value>) {
            put_struct(definition, value);
        } else {
            put(definition, value);
        }
        *block_ += definition;
        tables_.bytes += footprint(value);
        return table.emplace(key, table.size() + 1).first->second;
    }

    void put(std::string& out, const ModuleRef& module) {
        append_varint(out, module ? number_in(tables_.modules, module, Control::module, *module) : 0);
    }

    void put(std::string& out, const StackRef& stack) {
        append_varint(out, stack ? number_in(tables_.stacks, stack, Control::stack, *stack) : 0);
    }

    void put(std::string& out, const Label& label) {
        append_varint(out, label ? number_in(tables_.labels, label, Control::label, *label) : 0);
    }

    void put(std::string& out, const Flow& flow) {
        const FlowKey key{flow.socket, flow.local, flow.peer, flow.transport};
        append_varint(out, number_in(tables_.flows, key, Control::flow, flow));
    }

    template <typename Number>
    requires std::unsigned_integral<Number> || std::is_enum_v<Number>
    static void put(std::string& out, Number number) {
        append_varint(out, static_cast<std::uint64_t>(number));
    }

    static void put(std::string& out, std::int32_t number) { append_signed(out, number); }
    static void put(std::string& out, Duration duration) { append_signed(out, duration.count()); }
    static void put(std::string& out, WallTime time) { put(out, time.time_since_epoch()); }
    void put(std::string& out, Time time) const { append_signed(out, difference(time, now_)); }

    void put(std::string& out, const std::string& text) {
        const std::size_t length = clip(text.size(), max_text_bytes);
        append_varint(out, length);
        out.append(text, 0, length);
    }

    template <typename Value>
    void put(std::string& out, const std::optional<Value>& value) {
        put(out, value.has_value());
        if (value) put(out, *value);
    }

    template <typename Element>
    void put(std::string& out, const std::vector<Element>& list) {
        put_list(out, list.data(), clip(list.size(), max_list_length));
    }

    /// Without the zeros at its end.
    template <typename Number, std::size_t Size>
    void put(std::string& out, const std::array<Number, Size>& numbers) {
        std::size_t count = Size;
        while (count != 0 && numbers[count - 1] == 0) --count;
        put_list(out, numbers.data(), count);
    }

    template <std::size_t Size>
    void put(std::string& out, const std::bitset<Size>& bits) {
        std::array<std::uint64_t, Size / 64> words{};
        const std::bitset<Size> lowest_word(~0ULL);
        for (std::size_t index = 0; index < words.size(); ++index)
            words[index] = (bits >> (64 * index) & lowest_word).to_ullong();
        put(out, words);
    }

    template <typename... Kinds>
    void put(std::string& out, const std::variant<Kinds...>& variant) {
        std::visit(
            [this, &out]<typename Kind>(const Kind& alternative) {
                append_varint(out, Layout<Kind>::kind);
                this->put(out, alternative);
            },
            variant);
    }

    template <Described Struct>
    void put(std::string& out, const Struct& value) {
        put_struct(out, value);
    }

    template <typename Element>
    void put_list(std::string& out, const Element* elements, std::size_t count) {
        append_varint(out, count);
        for (std::size_t index = 0; index < count; ++index) put(out, elements[index]);
    }

    /// A length, a bit for each field that is not zero, and those fields.
    template <typename Struct>
    void put_struct(std::string& out, const Struct& value) {
        constexpr std::size_t mask_bytes =
            (Layout<Struct>::Stored::tags.back() + varint_bits - 1) / varint_bits;
        const std::size_t start = out.size();
        for (std::size_t index = 0; index <= mask_bytes; ++index) out += '\0';
        std::uint64_t mask = 0;
        for_each_field<Struct>([&](auto field) {
            const std::size_t before = out.size();
            this->put(out, value.*field.member);
            if (out.size() == before + 1 && out.back() == 0) {
                out.pop_back();
            } else {
                mask |= field.bit;
            }
        });
        if (mask == 0) return out.resize(start + 1);
        for (std::size_t index = 1; index <= mask_bytes; ++index, mask >>= varint_bits)
            out[start + index] = static_cast<char>(index < mask_bytes ? mask | varint_continues : mask);
        set_length(out, start);
    }

    std::size_t clip(std::size_t size, std::size_t most) {
        if (size > most) ++clipped_;
        return std::min(size, most);
    }

    DefinedSoFar tables_;
    std::string* block_ = nullptr;
    std::string record_;
    Time now_{};
    std::uint64_t clipped_ = 0;
};

Encoder::Encoder() : implementation_(std::make_unique<Implementation>()) {}

Encoder::~Encoder() = default;

void Encoder::append(const Event& event, std::string& block) {
    implementation_->append(event, block);
}

}  // namespace rpcscope::source::recording

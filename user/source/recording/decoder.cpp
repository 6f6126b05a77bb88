#include "source/recording/decoder.h"

#include <concepts>
#include <limits>

#include "source/recording/footprint.h"
#include "source/recording/layouts.h"
#include "source/recording/possible_values.h"

namespace rpcscope::source::recording {
namespace {

/// Entry 0 of each stands for "none".
struct Tables {
    std::vector<ModuleRef> modules{1};
    std::vector<StackRef> stacks{1};
    std::vector<Label> labels{1};
    std::vector<Flow> flows{1};
    std::size_t bytes = 0;
};

}  // namespace

class Decoder::Implementation {
  public:
    explicit Implementation(StackPool& stacks) : stacks_(stacks) {}

    Duration shift{};

    Found decode(Cursor& block, Event& event) {
        const std::uint64_t kind = block.varint();
        understood_ = true;
        if (kind < first_event_kind) return take_control(block, static_cast<Control>(kind));
        now_ = nanoseconds_from_now(block);
        if (!get_alternative(block, kind, event)) skip_unknown(block);
        if (!understood_) return Found::unknown;
        if (auto* blocked = std::get_if<ThreadBlocked>(&event)) stacks_.name_lock(*blocked);
        if (auto* waits = std::get_if<BriefLockWaits>(&event)) stacks_.name_lock(waits->first);
        return Found::event;
    }

  private:
    Found take_control(Cursor& block, Control kind) {
        switch (kind) {
            case Control::end: block.counted_bytes(); return Found::end;
            case Control::forget_definitions:
                block.counted_bytes();
                tables_ = {};
                break;
            case Control::module:
                tables_.modules.push_back(std::make_shared<const Module>(definition<Module>(block)));
                break;
            case Control::stack: tables_.stacks.push_back(stacks_.intern(definition<Stack>(block))); break;
            case Control::label:
                tables_.labels.push_back(std::make_shared<const std::string>(definition<std::string>(block)));
                break;
            case Control::flow: tables_.flows.push_back(definition<Flow>(block)); break;
            default: skip_unknown(block); return Found::unknown;
        }
        return Found::definition;
    }

    template <typename Value>
    Value definition(Cursor& block) {
        Value value;
        if constexpr (Described<Value>) {
            get_struct(block, value);
        } else {
            get(block, value);
        }
        tables_.bytes += footprint(value);
        if (tables_.bytes > max_table_bytes) Cursor::fail("it defines too many stacks, names or flows");
        return value;
    }

    void skip_unknown(Cursor& in) {
        in.counted_bytes();
        understood_ = false;
    }

    std::int64_t nanoseconds_from_now(Cursor& in) const {
        return now_ + in.signed_within(-max_nanoseconds - now_, max_nanoseconds - now_);
    }

    template <typename Entry>
    static const Entry& look_up(Cursor& in, const std::vector<Entry>& table) {
        const std::uint64_t number = in.varint();
        if (number >= table.size()) Cursor::fail("it refers to something that it has not defined");
        return table[number];
    }

    void get(Cursor& in, ModuleRef& module) const { module = look_up(in, tables_.modules); }
    void get(Cursor& in, StackRef& stack) const { stack = look_up(in, tables_.stacks); }
    void get(Cursor& in, Label& label) const { label = look_up(in, tables_.labels); }
    // Not const, or the overload for any struct would be the better match.
    void get(Cursor& in, Flow& flow) { flow = look_up(in, tables_.flows); }  // NOLINT(*-function-const)
    void get(Cursor& in, Time& time) const { time = Time(Duration(nanoseconds_from_now(in))) + shift; }

    template <std::unsigned_integral Number>
    static void get(Cursor& in, Number& number) {
        number = static_cast<Number>(in.varint_up_to(std::numeric_limits<Number>::max()));
    }

    template <typename Enum>
    requires std::is_enum_v<Enum>
    void get(Cursor& in, Enum& value) {
        const std::uint64_t number = in.varint();
        constexpr unsigned highest = last_enumerator<Enum>();
        const bool known = number <= highest;
        value = static_cast<Enum>(known ? number : 0);
        if (!known) understood_ = false;
    }

    static void get(Cursor& in, std::int32_t& number) {
        using Limits = std::numeric_limits<std::int32_t>;
        number = static_cast<std::int32_t>(in.signed_within(Limits::min(), Limits::max()));
    }

    static void get(Cursor& in, Duration& duration) {
        duration = Duration(in.signed_within(-max_nanoseconds, max_nanoseconds));
    }

    static void get(Cursor& in, WallTime& time) {
        time = WallTime(Duration(in.signed_within(0, max_wall_nanoseconds)));
    }

    static void get(Cursor& in, std::string& text) {
        const std::string_view bytes = in.counted_bytes();
        if (bytes.size() > max_text_bytes) Cursor::fail("a name is too long");
        text = bytes;
    }

    template <typename Value>
    void get(Cursor& in, std::optional<Value>& value) {
        if (in.varint_up_to(1) != 0) get(in, value.emplace());
    }

    template <typename Element>
    void get(Cursor& in, std::vector<Element>& list) {
        list.resize(in.varint_up_to(std::min(max_list_length, in.size())));
        for (Element& element : list) get(in, element);
    }

    template <typename Number, std::size_t Size>
    void get(Cursor& in, std::array<Number, Size>& numbers) {
        const std::size_t count = in.varint_up_to(Size);
        for (std::size_t index = 0; index < count; ++index) get(in, numbers[index]);
    }

    template <std::size_t Size>
    void get(Cursor& in, std::bitset<Size>& bits) {
        std::array<std::uint64_t, Size / 64> words{};
        get(in, words);
        for (std::size_t index = 0; index < words.size(); ++index)
            bits |= std::bitset<Size>(words[index]) << (64 * index);
    }

    template <typename... Kinds>
    void get(Cursor& in, std::variant<Kinds...>& variant) {
        if (!get_alternative(in, in.varint(), variant)) understood_ = false;
    }

    template <typename... Kinds>
    bool get_alternative(Cursor& in, std::uint64_t kind, std::variant<Kinds...>& variant) {
        return ((kind == Layout<Kinds>::kind && (get(in, variant.template emplace<Kinds>()), true)) || ...);
    }

    template <Described Struct>
    void get(Cursor& in, Struct& value) {
        get_struct(in, value);
    }

    /// `value` is newly made. Fields that a later version added are at the end, and are passed over.
    template <typename Struct>
    void get_struct(Cursor& in, Struct& value) {
        Cursor fields(in.counted_bytes());
        const std::uint64_t mask = fields.empty() ? 0 : fields.varint();
        for_each_field<Struct>([&](auto field) {
            if ((mask & field.bit) != 0 && understood_) {
                this->get(fields, value.*field.member);
            } else {
                this->set_zero(value.*field.member);
            }
        });
        if (understood_) check_values(value);
    }

    /// Not the member's default, which may change.
    template <typename Value>
    void set_zero(Value& value) const {
        if constexpr (std::is_same_v<Value, Time>) {
            value = Time(Duration(now_)) + shift;
        } else if constexpr (Described<Value>) {
            for_each_field<Value>([&](auto field) { this->set_zero(value.*field.member); });
        } else {
            value = Value{};  // NOLINT(bugprone-invalid-enum-default-initialization): absent means 0.
        }
    }

    StackPool& stacks_;
    Tables tables_;
    std::int64_t now_ = 0;    ///< The latest event's time, as recorded.
    bool understood_ = true;  ///< Of the current record.
};

Decoder::Decoder(StackPool& stacks) : implementation_(std::make_unique<Implementation>(stacks)) {}

Decoder::~Decoder() = default;

Decoder::Found Decoder::decode(Cursor& block, Event& event) {
    return implementation_->decode(block, event);
}

void Decoder::set_shift(Duration shift) {
    implementation_->shift = shift;
}

}  // namespace rpcscope::source::recording

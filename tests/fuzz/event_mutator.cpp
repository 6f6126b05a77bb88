// Most changes to a record's bytes only make it damaged. Some of the recording fuzzer's mutations change the
// events instead, so that they reach the correlator.
#include <array>
#include <cstring>
#include <random>

#include "fuzz/analyse.h"
#include "fuzz/fuzz.h"
#include "source/recording/decoder.h"
#include "source/recording/encoder.h"
#include "source/recording/layouts.h"

extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t max_size);

namespace rpcscope::source::recording {
namespace {

std::vector<Event> events_in(std::string_view records) {
    StackPool stacks;
    Decoder decoder(stacks);
    std::vector<Event> events;
    try {
        Event event;
        for (Cursor block(records); !block.empty();) {
            if (decoder.decode(block, event) == Decoder::Found::event) events.push_back(event);
        }
    } catch (const Damage&) {
        return events;  // Those before the damage will do.
    }
    return events;
}

class Mutator {
  public:
    explicit Mutator(unsigned seed) : random_(seed) {}

    void mutate(std::vector<Event>& events) {
        for (std::size_t steps = 1 + below(8); steps > 0 && events.size() > 1; --steps) {
            // The first event stays first, since it starts the trace.
            const auto any = [&] { return events.begin() + static_cast<int>(1 + below(events.size() - 1)); };
            const Event chosen = *any();
            nearby_ = time_of(chosen);
            switch (below(8)) {
                case 0: events.erase(any()); break;
                case 1: std::iter_swap(any(), any()); break;
                case 2: events.insert(any(), chosen); break;
                case 3:
                    for (std::size_t copies = below(24); copies > 0; --copies) {
                        Event copy = chosen;
                        change(copy);
                        events.insert(any(), copy);
                    }
                    break;
                default: change(events[below(events.size())]);
            }
        }
    }

  private:
    std::size_t below(std::size_t limit) { return random_() % limit; }

    /// Of any width, and often the largest that a recording can hold.
    Duration duration() {
        const auto size =
            static_cast<std::int64_t>(below(3) == 0 ? max_nanoseconds : random_() >> (5 + below(59)));
        return Duration(below(3) == 0 ? -size : size);
    }

    void change(bool& flag) { flag = !flag; }
    void change(Duration& value) { value = duration(); }
    void change(WallTime& time) { time = WallTime(Duration(below(2) * max_wall_nanoseconds)); }
    void change(std::string& text) {
        text.insert(below(text.size() + 1), below(3), static_cast<char>(random_()));
    }
    void change(std::bitset<256>& bits) { bits.flip(below(1 + below(bits.size()))); }

    void change(Time& time) {
        constexpr Duration limit(max_nanoseconds);
        time = std::clamp(nearby_ + duration(), Time(-limit), Time(limit));
    }

    template <typename Value>
    void change(Value& value) {
        if constexpr (std::is_enum_v<Value>) {
            value = static_cast<Value>(below(last_enumerator<Value>() + 1));
        } else if constexpr (Described<Value>) {
            std::size_t chosen = below(Layout<Value>::Stored::count);
            for_each_field<Value>([&](auto field) {
                if (chosen-- == 0) this->change(value.*field.member);
            });
        } else {
            const auto old = static_cast<std::uint64_t>(value);
            const std::array<std::uint64_t, 6> choices{0, old + 1, old - 1, old + 2, UINT64_MAX, random_()};
            value = static_cast<Value>(choices.at(below(choices.size())));
        }
    }

    template <typename Value>
    void change(std::optional<Value>& value) {
        below(3) == 0 ? value.reset() : change(value ? *value : value.emplace());
    }

    template <typename Value>
    void change(std::shared_ptr<const Value>& shared) {
        Value value = shared ? *shared : Value{};
        change(value);
        shared = below(4) == 0 ? nullptr : std::make_shared<const Value>(value);
    }

    template <typename Element>
    void change(std::vector<Element>& list) {
        if (below(4) == 0) list.resize(below(4));
        if (!list.empty()) change(list[below(list.size())]);
    }

    template <typename Element, std::size_t Size>
    void change(std::array<Element, Size>& list) {
        change(list[below(Size)]);
    }

    template <typename... Kinds>
    void change(std::variant<Kinds...>& variant) {
        std::size_t chosen = below(16 * sizeof...(Kinds));
        ((chosen-- == 0 ? void(variant.template emplace<Kinds>()) : void()), ...);
        std::visit([&](auto& held) { this->change(held); }, variant);
    }

    std::mt19937_64 random_;
    Time nearby_{};
};

}  // namespace
}  // namespace rpcscope::source::recording

extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size, std::size_t max_size,
                                               unsigned seed) {
    using namespace rpcscope;
    std::vector<Event> events;
    if (seed % 16 == 0) events = recording::events_in(fuzz::text_of({data, size}));
    if (events.size() < 2) return LLVMFuzzerMutate(data, size, max_size);

    recording::Mutator(seed).mutate(events);
    recording::Encoder encoder;
    std::string records;
    for (const Event& event : events) encoder.append(event, records);
    // A record that only forgets definitions changes nothing but the choice of stage.
    while (fuzz::last_stage_of(records) == fuzz::Stage::reader) records.append({'\1', '\0'});
    size = std::min(records.size(), max_size);
    std::memcpy(data, records.data(), size);
    return size;
}

#pragma once

#include <gtest/gtest.h>

#include <bitset>
#include <random>
#include <set>
#include <string>

#include "source/recording/layouts.h"
#include "source/recording/possible_values.h"
#include "unit/layers.h"

// Makes and prints events of every kind from their layouts, so that a new field is tested with no change
// here.
namespace rpcscope::source::recording {

class RandomEvents {
  public:
    Event next() {
        Event event;
        do {
            fill(event);
        } while (std::holds_alternative<TraceStarted>(event));
        return event;
    }

  private:
    /// Of any width, and often zero.
    std::uint64_t number() { return random_() % 4 == 0 ? 0 : random_() >> (random_() % 64); }

    template <typename Value>
    static void make_possible(Value& value) {
        if constexpr (requires { value.round_trip; }) value.round_trip = std::chrono::abs(value.round_trip);
        if constexpr (std::is_same_v<Value, Missed> || std::is_same_v<Value, DatagramsDropped> ||
                      std::is_same_v<Value, ConnectionsDropped>) {
            value.count %= max_count;
        }
    }
    static void make_possible(OperationList& list) { list.count %= OperationList::capacity + 1; }
    static void make_possible(Transfer& transfer) {
        transfer.bytes %= max_message_bytes;
        transfer.last_run_queue = std::chrono::abs(transfer.last_run_queue);
    }
    static void make_possible(OrdinaryCall& call) {
        make_possible<OrdinaryCall>(call);
        for (Duration* time :
             {&call.reader_runnable, &call.run_queue, &call.send_run_queue, &call.reader_lock_wait})
            *time = std::chrono::abs(*time);
        call.request_bytes %= max_message_bytes;
        call.reply_bytes %= max_message_bytes;
    }
    static void make_possible(RxData& data) {
        data.packets = 1 + data.packets % 46;
        data.bytes %= UINT16_MAX;
    }
    static void make_possible(BriefLockWaits& waits) {
        waits.count |= 1;
        waits.total = waits.longest = std::chrono::abs(waits.longest);
    }
    static void make_possible(CpuThrottled& event) {
        for (Duration* time : {&event.quota, &event.period, &event.throttled})
            *time = std::chrono::abs(*time) + Duration(1);
    }

    template <typename Value>
    void fill(Value& value) {
        if constexpr (std::is_enum_v<Value>) {
            value = static_cast<Value>(random_() % (last_enumerator<Value>() + 1));
        } else if constexpr (Described<Value>) {
            for_each_field<Value>([&](auto field) { this->fill(value.*field.member); });
            make_possible(value);
        } else {
            value = static_cast<Value>(number());
        }
    }

    void fill(Duration& duration) { duration = Duration(static_cast<std::int64_t>(number()) >> 8); }
    void fill(Time& time) { time = Time(Duration(number() >> 8)); }
    void fill(WallTime& time) { time = WallTime(Duration(number() >> 2)); }
    void fill(std::string& text) { text.assign(number() % 200, static_cast<char>(random_())); }

    void fill(std::bitset<256>& bits) {
        for (std::size_t bit = number() % 257; bit-- > 0;) bits[bit] = random_() % 2 == 0;
    }

    template <typename Value>
    void fill(std::optional<Value>& value) {
        if (number() != 0) fill(value.emplace());
    }

    template <typename Value>
    void fill(std::shared_ptr<const Value>& shared) {
        Value value;
        fill(value);
        if (number() != 0) shared = std::make_shared<const Value>(value);
    }

    template <typename Element>
    void fill(std::vector<Element>& list) {
        list.resize(random_() % 4);
        for (Element& element : list) fill(element);
    }

    template <typename Element, std::size_t Size>
    void fill(std::array<Element, Size>& list) {
        for (Element& element : list) fill(element);
    }

    template <typename... Kinds>
    void fill(std::variant<Kinds...>& variant) {
        std::size_t chosen = random_() % sizeof...(Kinds);
        ((chosen-- == 0 ? fill(variant.template emplace<Kinds>()) : void()), ...);
    }

    std::mt19937_64 random_{1};  // NOLINT(cert-msc32-c,cert-msc51-cpp)
};

template <typename Value>
std::string printed(const Value& value) {
    std::string text = "(";
    if constexpr (Described<Value>) {
        std::set<const void*> members;
        for_each_field<Value>([&](auto field) {
            EXPECT_TRUE(members.insert(&(value.*field.member)).second) << "a member has two tags";
            text += printed(value.*field.member);
        });
    } else if constexpr (std::is_scalar_v<Value>) {
        text += std::to_string(static_cast<std::uint64_t>(value));
    } else if constexpr (requires { value.time_since_epoch(); }) {
        text += printed(value.time_since_epoch());
    } else if constexpr (requires { value.to_string(); }) {
        text += value.to_string();
    } else if constexpr (requires { value.count(); }) {
        text += printed(value.count());
    } else if constexpr (requires { *value; }) {
        text += value ? printed(*value) : "none";
    } else if constexpr (requires { value.index(); }) {
        text += printed(value.index()) + std::visit([](const auto& held) { return printed(held); }, value);
    } else if constexpr (std::is_same_v<Value, std::string>) {
        text += value;
    } else {
        for (const auto& element : value) text += printed(element);
    }
    return text + ")";
}

}  // namespace rpcscope::source::recording

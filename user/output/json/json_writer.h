#pragma once

#include <charconv>
#include <concepts>
#include <cstdint>
#include <optional>
#include <ranges>
#include <string>
#include <string_view>
#include <utility>

#include "base/time.h"

namespace rpcscope::output {

/// Appends a quoted JSON string in plain ASCII. Invalid UTF-8 becomes U+FFFD.
void append_json_string(std::string& out, std::string_view text);

/// A number with exactly three decimals.
struct Thousandths {
    std::int64_t count = 0;
};

/// Rounded down, so that nearly all does not read as all.
inline Thousandths share_of(double share) {
    return {static_cast<std::int64_t>(share * 1000)};
}

/// Writes all of this program's JSON. It builds no document, because --calls writes an object for every call.
///
/// A value is a text, a number, a Duration (in nanoseconds), an enum (by its name_of), an optional (null if
/// empty), a range, or an object: a function that adds members, or a type with an overload of
///
///     void add_members(JsonWriter& json, const Type& value);
class JsonWriter {
  public:
    enum class Layout : std::uint8_t { one_line, indented };

    explicit JsonWriter(std::string& out, Layout layout = Layout::one_line) : out_(out), layout_(layout) {}

    template <typename Value>
    void add(std::string_view key, const Value& value) {
        begin_member(key);
        write(value);
    }

    /// An empty optional or a null pointer gets no key.
    template <typename Maybe>
    void add_if(std::string_view key, const Maybe& value) {
        if (value) add(key, *value);
    }

    /// An array with an object for each item, whose members `add_item` adds.
    template <typename Items, typename AddItem>
    void add_each(std::string_view key, const Items& items, AddItem add_item) {
        begin_member(key);
        enclose('[', ']', [&] {
            for (const auto& item : items) write_item([&] { add_item(item); });
        });
    }

    template <typename Value>
    void write(const Value& value) {
        if constexpr (std::convertible_to<Value, std::string_view>) {
            append_json_string(out_, value);
        } else if constexpr (std::same_as<Value, bool>) {
            out_ += value ? "true" : "false";
        } else if constexpr (std::integral<Value>) {
            char digits[24];
            out_.append(digits, std::to_chars(digits, std::end(digits), value).ptr - digits);
        } else if constexpr (std::is_enum_v<Value>) {
            write(name_of(value));
        } else if constexpr (std::ranges::range<Value>) {
            enclose('[', ']', [&] {
                for (const auto& item : value) write_item(item);
            });
        } else if constexpr (std::invocable<Value>) {
            enclose('{', '}', value);
        } else {
            write([&] { add_members(*this, value); });
        }
    }

    template <typename Value>
    void write(const std::optional<Value>& value) {
        if (value) return write(*value);
        out_ += "null";
    }

    void write(Duration time) { write(time.count()); }
    void write(double number);
    void write(Thousandths number);

  private:
    template <typename Value>
    void write_item(const Value& value) {
        begin_item();
        write(value);
    }

    template <typename Contents>
    void enclose(char opening, char closing, const Contents& write_contents) {
        out_ += opening;
        ++depth_;
        is_empty_ = true;
        write_contents();
        --depth_;
        if (!std::exchange(is_empty_, false)) break_line();
        out_ += closing;
    }

    void begin_item() {
        if (!std::exchange(is_empty_, false)) out_ += ',';
        break_line();
    }

    void begin_member(std::string_view key) {
        begin_item();
        // Keys are this program's own, or names from its tables, and need no escaping.
        out_ += '"';
        out_ += key;
        out_ += layout_ == Layout::indented ? std::string_view("\": ") : std::string_view("\":");
    }

    void break_line() {
        if (layout_ == Layout::indented) out_.append(1, '\n').append(2 * depth_, ' ');
    }

    std::string& out_;
    Layout layout_;
    std::size_t depth_ = 0;
    bool is_empty_ = true;  ///< Of the innermost object or array.
};

/// Appends a value on one line.
template <typename Value>
void append_json(std::string& out, const Value& value) {
    JsonWriter(out).write(value);
}

/// A whole file, indented, whose members `add_all(json)` adds.
template <typename AddAll>
std::string json_document(AddAll add_all) {
    std::string out;
    JsonWriter json(out, JsonWriter::Layout::indented);
    json.write([&] { add_all(json); });
    return out + '\n';
}

/// For JsonWriter::add: null unless the condition holds.
template <typename Value>
std::optional<Value> only_if(bool condition, Value value) {
    return condition ? std::optional(std::move(value)) : std::nullopt;
}

}  // namespace rpcscope::output

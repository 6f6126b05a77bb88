#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <type_traits>

// The means to describe a struct once for both writing and reading, and to check that nothing is left out.
namespace rpcscope::source::recording {

/// Specialised in layouts.h with `Stored`, a list of Fields. An alternative of a variant also has a `kind`.
template <typename Struct>
struct Layout;

template <typename Type>
concept Described = requires {
    typename Layout<Type>::Stored;
};

template <unsigned Tag, auto Member>
struct Field {
    static constexpr unsigned tag = Tag;
    static constexpr std::uint64_t bit = std::uint64_t{1} << (Tag - 1);
    static constexpr auto member = Member;
};

template <typename... Each>
struct Fields {
    static constexpr std::size_t count = sizeof...(Each);
    static constexpr std::array<unsigned, count> tags{Each::tag...};
    static_assert(std::adjacent_find(tags.begin(), tags.end(), [](auto a, auto b) { return a >= b; }) ==
                      tags.end(),
                  "tags must ascend, so that an older reader finds the fields it knows first");

    template <typename Visit>
    static void for_each(Visit visit) {
        (visit(Each{}), ...);
    }
};

struct AnyMember {
    template <typename Type>
    operator Type() const;  // NOLINT(google-explicit-constructor)
};

template <typename Struct, typename... Members>
constexpr std::size_t member_count() {
    if constexpr (requires { Struct{Members{}..., AnyMember{}}; }) {
        return member_count<Struct, Members..., AnyMember>();
    } else {
        return sizeof...(Members);
    }
}

/// Calls `visit` with each Field of the struct.
template <Described Struct, typename Visit>
void for_each_field(Visit visit) {
    static_assert(Layout<Struct>::Stored::count == member_count<Struct>(),
                  "a member is not recorded: give it the next tag in source/recording/layouts.h");
    Layout<Struct>::Stored::for_each(visit);
}

/// GCC and Clang print a value that has no name as a number.
template <auto Value>
constexpr bool is_enumerator() {
    constexpr std::string_view signature = __PRETTY_FUNCTION__;
    constexpr char before_digits = signature[signature.find_last_not_of("0123456789]")];
    return before_digits != ')' && before_digits != ' ';
}

/// For an enum whose values follow each other from 0 or 1.
template <typename Enum, unsigned Known = 0>
constexpr unsigned last_enumerator() {
    if constexpr (is_enumerator<static_cast<Enum>(Known + 1)>()) {
        return last_enumerator<Enum, Known + 1>();
    } else {
        return Known;
    }
}

}  // namespace rpcscope::source::recording

#pragma once

#include "events/stack.h"
#include "source/recording/reflection.h"

// How stacks are stored. The rules in layouts.h apply.
namespace rpcscope::source::recording {

template <>
struct Layout<Module> {
    using S = Module;
    using Stored = Fields<Field<1, &S::path>, Field<2, &S::build_id>, Field<3, &S::has_symbols>>;
};

template <>
struct Layout<LockSource> {
    using S = LockSource;
    using Stored =
        Fields<Field<1, &S::expression>, Field<2, &S::function>, Field<3, &S::file>, Field<4, &S::line>>;
};

template <>
struct Layout<Frame> {
    using S = Frame;
    using Stored =
        Fields<Field<1, &S::name>, Field<2, &S::module>, Field<3, &S::address>, Field<4, &S::named>,
               Field<5, &S::inferred>, Field<6, &S::source_file>, Field<7, &S::lock_site>>;
};

template <>
struct Layout<Stack> {
    using S = Stack;
    using Stored = Fields<Field<1, &S::frames>, Field<2, &S::complete>>;
};

}  // namespace rpcscope::source::recording

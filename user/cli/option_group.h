#pragma once

#include <CLI/CLI.hpp>
#include <functional>
#include <string>

#include "cli/values.h"

namespace rpcscope::cli {

using Text = const std::string&;

/// Adds options under one heading of the help. Their values are parsed by cli/values.h.
class OptionGroup {
  public:
    /// May throw BadValue.
    using Store = std::function<void(Text)>;

    OptionGroup(CLI::App& command, std::string heading) : command_(command), heading_(std::move(heading)) {}

    CLI::Option* add(Text names, Text value_name, Text help, const Store& store) {
        const auto store_each = [store, name = names.substr(names.find("--"))](const CLI::results_t& values) {
            try {
                for (const std::string& value : values) store(value);
            } catch (const BadValue& error) {
                throw CLI::ValidationError(name, error.what());
            }
            return true;
        };
        return command_.add_option(names, store_each, help)->option_text(value_name)->group(heading_);
    }

    void add_repeatable(Text names, Text value_name, Text help, const Store& store) {
        add(names, value_name, help + " (repeatable)", store)->take_all();
    }

    /// `parse` gives the values in one argument. The option may be repeated too.
    template <typename Value, typename Parse>
    CLI::Option* add_list(Text names, Text value_name, Text help, std::vector<Value>& values, Parse parse) {
        const auto store = [&values, parse](Text text) {
            std::ranges::move(parse(text), std::back_inserter(values));
        };
        return add(names, value_name + ",...", help, store)->take_all();
    }

    void add_file(Text name, Text help, std::optional<std::string>& path) {
        add(name, "FILE", help, [&path](Text text) { path = parse_name(text); });
    }

    void add_flag(Text name, Text help, bool& is_set) {
        command_
            .add_flag_callback(
                name, [&is_set] { is_set = true; }, help)
            ->disable_flag_override()
            ->group(heading_);
    }

  private:
    CLI::App& command_;
    std::string heading_;
};

}  // namespace rpcscope::cli

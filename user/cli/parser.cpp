#include "cli/parser.h"

#include <CLI/CLI.hpp>

#include "cli/values.h"

namespace rpcscope {
namespace {

constexpr std::size_t help_indent = 28;

CLI::Option* add_option(CLI::App& command, const std::string& names, const std::string& help,
                        const OptionGroup::Store& store) {
    const auto store_each = [store, name = names.substr(names.find("--"))](const CLI::results_t& values) {
        try {
            for (const std::string& value : values) store(value);
        } catch (const BadValue& error) {
            throw CLI::ValidationError(name, error.what());
        }
        return true;
    };
    return command.add_option(names, store_each, help);
}

}  // namespace

void OptionGroup::add(Text names, Text value_name, Text help, const Store& store) {
    add_option(command_, names, help, store)->option_text(value_name)->group(heading_);
}

void OptionGroup::add_repeatable(Text names, Text value_name, Text help, const Store& store) {
    add_option(command_, names, help + " (repeatable)", store)
        ->option_text(value_name)
        ->group(heading_)
        ->take_all();
}

void OptionGroup::add_flag(Text name, Text help, bool& is_set) {
    const auto set = [&is_set] { is_set = true; };
    command_.add_flag_callback(name, set, help)->disable_flag_override()->group(heading_);
}

void Subcommand::add_argument(Text name, Text help, std::string& value) {
    command_.add_option(name, value, help)->type_name("")->required();
}

void Subcommand::add_arguments(Text name, Text help, std::vector<std::string>& values) {
    command_.add_option(name, values, help)->type_name("")->required();
}

void Subcommand::set_footer(Text text) {
    command_.footer(text);
}

Parser::Parser(Text description, Text footer) : app_(std::make_unique<CLI::App>(description, "rpcscope")) {
    app_->set_version_flag("--version", "rpcscope " RPCSCOPE_VERSION);
    app_->get_formatter()->column_width(help_indent);
    app_->require_subcommand(0, 1);
    app_->footer(footer);
}

Parser::~Parser() = default;

Subcommand Parser::add_subcommand(Text name, Text description) {
    return Subcommand(*app_->add_subcommand(name, description));
}

std::variant<std::string, Information, WrongUsage> Parser::parse(const std::vector<std::string>& arguments) {
    try {
        app_->parse(std::vector<std::string>(arguments.rbegin(), arguments.rend()));
    } catch (const CLI::CallForVersion& version) {
        return Information{std::string(version.what()) + '\n'};
    } catch (const CLI::CallForHelp&) {
        return Information{app_->help()};
    } catch (const CLI::ParseError& error) {
        return wrong_usage(error.what());
    }
    const auto commands = app_->get_subcommands();
    return commands.empty() ? "" : commands.front()->get_name();
}

WrongUsage Parser::wrong_usage(Text cause) const {
    const auto commands = app_->get_subcommands();
    const std::string command = commands.empty() ? "" : commands.front()->get_name() + " ";
    return {cause, "see 'rpcscope " + command + "--help'"};
}

}  // namespace rpcscope

#pragma once

#include <functional>
#include <memory>
#include <string>
#include <variant>
#include <vector>

namespace CLI {
class App;
}

// The command line's grammar, without CLI11's headers, which are slow to compile.
namespace rpcscope {

/// The answer to --help or --version.
struct Information {
    std::string text;
};

struct WrongUsage {
    std::string cause;
    std::string hint;
};

/// Adds options under one heading of the help.
class OptionGroup {
  public:
    using Text = const std::string&;
    /// May throw BadValue.
    using Store = std::function<void(Text)>;

    OptionGroup(CLI::App& command, std::string heading) : command_(command), heading_(std::move(heading)) {}

    void add(Text names, Text value_name, Text help, const Store& store);
    void add_repeatable(Text names, Text value_name, Text help, const Store& store);
    void add_flag(Text name, Text help, bool& is_set);

  private:
    CLI::App& command_;
    std::string heading_;
};

class Subcommand {
  public:
    using Text = const std::string&;

    explicit Subcommand(CLI::App& command) : command_(command) {}

    OptionGroup group(Text heading) { return {command_, heading}; }
    void add_argument(Text name, Text help, std::string& value);
    void add_arguments(Text name, Text help, std::vector<std::string>& values);
    void set_footer(Text text);

  private:
    CLI::App& command_;
};

class Parser {
  public:
    using Text = const std::string&;

    Parser(Text description, Text footer);
    ~Parser();

    Subcommand add_subcommand(Text name, Text description);
    /// Stores the values, and gives the subcommand's name, which is empty if there is none.
    std::variant<std::string, Information, WrongUsage> parse(const std::vector<std::string>& arguments);
    [[nodiscard]] WrongUsage wrong_usage(Text cause) const;

  private:
    std::unique_ptr<CLI::App> app_;
};

}  // namespace rpcscope

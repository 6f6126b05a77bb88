#pragma once

#include <memory>

#include "symbols/module_file.h"
#include "symbols/symbol_worker.h"

namespace rpcscope::symbols {

/// A ModuleFile that is read by a worker, which must outlive this object. Where that gives no answer,
/// addresses keep their offsets and stacks end.
class GuardedModule {
  public:
    GuardedModule(std::shared_ptr<ModuleFile> file, SymbolWorker& worker)
        : file_(std::move(file)), worker_(worker), outline_(file_->outline()) {}
    ~GuardedModule() { worker_.discard(std::move(file_)); }
    GuardedModule(const GuardedModule&) = delete;
    GuardedModule& operator=(const GuardedModule&) = delete;

    [[nodiscard]] const std::vector<GElf_Phdr>& segments() const { return file_->segments(); }
    [[nodiscard]] std::optional<std::uint64_t> load_bias(const Mapping& mapping) const {
        return file_->load_bias(mapping);
    }

    FrameRule rule_at(std::uint64_t address) {
        return ask(&ModuleFile::rule_at, address).value_or(FrameRule{});
    }
    Frame name_function(std::uint64_t address) {
        auto frame = ask(&ModuleFile::name_function, address);
        return frame ? std::move(*frame) : Frame{file_->name_by_address(address), outline_, address};
    }
    LockSource lock_site(std::uint64_t return_address) {
        return ask(&ModuleFile::lock_site, return_address).value_or(LockSource{});
    }
    std::string name_variable(std::uint64_t address) {
        return ask(&ModuleFile::name_variable, address).value_or(file_->name_by_address(address));
    }
    std::string symbol_after(std::uint64_t address) {
        return ask(&ModuleFile::symbol_after, address).value_or("");
    }
    void load_symbols() {
        worker_.run([file = file_] { return &file->symbols(); }, is_lost_);
    }

  private:
    template <typename Answer>
    std::optional<Answer> ask(Answer (ModuleFile::*question)(std::uint64_t), std::uint64_t address) {
        return worker_.run([file = file_, question, address] { return (*file.*question)(address); },
                           is_lost_);
    }

    /// Once it is lost, only its members that never change may be used.
    std::shared_ptr<ModuleFile> file_;
    SymbolWorker& worker_;
    ModuleRef outline_;
    bool is_lost_ = false;
};

}  // namespace rpcscope::symbols

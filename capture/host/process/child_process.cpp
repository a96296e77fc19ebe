#include "capture/host/process/child_process.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "core/base/file.h"

namespace vramscope {
namespace {

std::vector<std::string> environmentWith(const std::map<std::string, std::string>& additions) {
    std::vector<std::string> entries;
    for (char** entry = environ; *entry != nullptr; ++entry) {
        const std::string text = *entry;
        if (!additions.contains(text.substr(0, text.find('=')))) entries.push_back(text);
    }
    for (const auto& [name, value] : additions) entries.push_back((name + "=").append(value));
    return entries;
}

} // namespace

std::vector<char*> argumentPointers(std::vector<std::string>& texts) {
    std::vector<char*> pointers(texts.size() + 1);
    for (std::size_t i = 0; i < texts.size(); ++i) pointers[i] = texts[i].data();
    return pointers;
}

ChildProcess::ChildProcess(const Command& command) {
    if (command.words.empty()) throw Error("There is no command to start.");
    if (!command.folder.empty() && access(command.folder.c_str(), X_OK) != 0) {
        throw Error("Cannot use the folder " + command.folder + ": " + describeErrno(errno) + ".");
    }
    std::vector<std::string> words = command.words;
    // posix_spawn cannot change the folder before glibc 2.29.
    if (!command.folder.empty()) words.insert(words.begin(), {"/usr/bin/env", "--chdir=" + command.folder});
    std::vector<std::string> environment = environmentWith(command.environment);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    for (const auto& [fd, target] : {std::pair(command.inputFd, STDIN_FILENO),
                                     {command.outputFd, STDOUT_FILENO},
                                     {command.errorFd, STDERR_FILENO}}) {
        if (fd >= 0) posix_spawn_file_actions_adddup2(&actions, fd, target);
    }
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, command.hasOwnGroup ? POSIX_SPAWN_SETPGROUP : 0);
    const int error = posix_spawnp(&pid_, words[0].c_str(), &actions, &attributes,
                                   argumentPointers(words).data(), argumentPointers(environment).data());
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    if (error != 0) {
        throw Error("Cannot start " + words[0] + ": " + describeErrno(error) +
                    ". Check the command, and that it is on PATH.");
    }
}

std::optional<int> ChildProcess::reap(bool block) {
    while (!status_) {
        int status = 0;
        const pid_t ended = waitpid(pid_, &status, block ? 0 : WNOHANG);
        if (ended == 0) break;
        if (ended > 0) status_ = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
        if (ended < 0 && errno != EINTR) status_ = 1;
    }
    return status_;
}

Outcome runToEnd(const std::vector<std::string>& words, bool hasOwnGroup) {
    const UniqueFd input(open("/dev/null", O_RDONLY | O_CLOEXEC));
    const UniqueFd output(memfd_create("output", MFD_CLOEXEC));
    const UniqueFd errors(memfd_create("errors", MFD_CLOEXEC));
    const int status =
        ChildProcess({words, {}, {}, input.get(), output.get(), errors.get(), hasOwnGroup}).wait();
    return {status, textOf(output), textOf(errors)};
}

std::string textOf(const UniqueFd& memfd) {
    std::string text = readFile("/proc/self/fd/" + std::to_string(memfd.get())).value_or("");
    while (text.ends_with('\n') || text.ends_with('\r')) text.pop_back();
    return text;
}

} // namespace vramscope

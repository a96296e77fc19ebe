#include "capture/host/remote/transport.h"

#include <fmt/core.h>

#include <ranges>

#include "core/base/text.h"

namespace vramscope {
namespace {

constexpr std::string_view kDocker = "docker://", kPod = "pod://";

struct Client {
    const char* name;
    const char* variable; // The user's own command for it.
};

Client clientOf(const Remote& remote) {
    return remote.host.starts_with(kDocker) ? Client{"docker", "VRAMSCOPE_DOCKER"}
           : remote.host.starts_with(kPod)  ? Client{"kubectl", "VRAMSCOPE_KUBECTL"}
                                            : Client{"ssh", "VRAMSCOPE_SSH"};
}

/// The names after the scheme. None may pass for an option.
std::vector<std::string> namesIn(const std::string& host, std::string_view scheme, std::size_t most,
                                 const char* forms) {
    std::vector<std::string> names;
    for (const auto part : std::views::split(std::string_view(host).substr(scheme.size()), '/'))
        names.emplace_back(part.begin(), part.end());
    if (names.empty() || names.size() > most || std::ranges::any_of(names, [](const std::string& name) {
            return name.empty() || name.starts_with('-');
        }))
        throw Error(fmt::format("{} is not the name of a container. Write {}.", printable(host), forms));
    return names;
}

/// The client's arguments, up to the command that it runs.
std::vector<std::string> wayInto(const Remote& remote) {
    if (remote.host.starts_with(kDocker))
        return {"exec", "-i", namesIn(remote.host, kDocker, 1, "docker://CONTAINER")[0]};
    if (remote.host.starts_with(kPod)) {
        const auto names =
            namesIn(remote.host, kPod, 3, "pod://POD, pod://NAMESPACE/POD or pod://NAMESPACE/POD/CONTAINER");
        std::vector<std::string> words{"exec", "-i", names[names.size() > 1 ? 1 : 0]};
        if (names.size() > 1) words.insert(words.end(), {"-n", names[0]});
        if (names.size() > 2) words.insert(words.end(), {"-c", names[2]});
        words.emplace_back("--");
        return words;
    }
    if (remote.host.starts_with('-')) throw Error(printable(remote.host) + " is not the name of a machine.");
    return {"-T",
            "-o",
            "ConnectTimeout=15",
            "-o",
            "ServerAliveInterval=10",
            "-o",
            remote.mayAsk ? "BatchMode=no" : "BatchMode=yes",
            "--",
            remote.host};
}

} // namespace

Command commandOn(const Remote& remote, const std::vector<std::string>& arguments) {
    const Client client = clientOf(remote);
    const bool isSsh = client.name == std::string_view("ssh");
    // Ctrl-C is for us. If it ended the client too, the last records would be lost. ssh keeps ignoring it,
    // and needs our terminal for a password. The others catch it anyway, so they get a process group of their
    // own.
    Command command{.words = {"sh", "-c",
                              fmt::format(R"(trap "" INT; eval "exec ${{{}:-{}}} \"\$@\"")", client.variable,
                                          client.name),
                              client.name},
                    .hasOwnGroup = !isSsh};
    std::vector<std::string>& words = command.words;
    std::ranges::move(wayInto(remote), std::back_inserter(words));
    const char* program = std::getenv("VRAMSCOPE_REMOTE");
    if (!isSsh && program == nullptr) { // An image may have no shell.
        words.emplace_back("vramscope");
        words.insert(words.end(), arguments.begin(), arguments.end());
        return command;
    }
    if (!isSsh) words.insert(words.end(), {"sh", "-c"});
    words.push_back((program != nullptr ? program : "vramscope") + (" " + shellCommand(arguments)));
    return command;
}

Error failureOn(const Remote& remote, int status, std::string errors) {
    constexpr int kCannotRun = 126, kNotFound = 127, kSshFailed = 255;
    const Client client = clientOf(remote);
    // The shell that starts the client goes by the client's name.
    if (status == kNotFound && errors.starts_with(client.name + std::string(": ")))
        return Error(fmt::format(
            "Reaching {} takes {}, which cannot be started here. Install it, or set {} to its command.",
            remote.host, client.name, client.variable));
    if (errors.starts_with("vramscope: ")) errors.erase(0, errors.find(' ') + 1);
    const bool isMissing =
        status == kNotFound || status == kCannotRun || contains(errors, "executable file not found");
    const char* remedy =
        isMissing ? "\nInstall vramscope there, or set VRAMSCOPE_REMOTE here to its path there."
        : status == kSshFailed && client.name == std::string_view("ssh")
            ? "\nCheck that ssh reaches it from a terminal. The window needs a key, not a password."
            : "";
    return Error(fmt::format(
        "On {}: {}{}", remote.host,
        errors.empty() ? fmt::format("{} ended with status {}.", client.name, status) : errors, remedy));
}

} // namespace vramscope

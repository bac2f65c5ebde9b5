# Completion for git agent. Fish's git completion uses whatever completes git-agent.
function __git_agent_candidates
    set -l typed (commandline -ct)
    set -l words (commandline -opc)
    git-agent completion --for -- $words[2..] "$typed" 2>/dev/null
end
complete -c git-agent -n '__git_agent_candidates | string length -q' -f -a '(__git_agent_candidates)'

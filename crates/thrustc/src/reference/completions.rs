//! Completions for shells.

use thrust_driver::flags::{COMMANDS, Flag, Takes};

use super::word_names;

fn flags() -> impl Iterator<Item = &'static Flag> {
    Flag::all().filter(|flag| flag.is_supported())
}

/// The words that may follow a command, where its arguments begin with a choice such as `bash|zsh|fish`.
fn command_words() -> impl Iterator<Item = (&'static str, String)> {
    let first = |arguments: &'static str| arguments.split(' ').next().filter(|choice| choice.contains('|'));
    COMMANDS.iter().filter_map(move |command| Some((command.name, first(command.arguments)?.replace('|', " "))))
}

/// The first sentence, without what any of the shells would take as syntax.
fn summary(help: &str) -> String {
    let sentence = help.split(". ").next().unwrap_or(help).trim_end_matches('.');
    sentence.replace(['`', '\'', '[', ']', '\\'], "").replace(':', ",")
}

pub fn bash() -> String {
    let offer = |words: &str| format!("COMPREPLY=($(compgen -W '{words}' -- \"$word\"))");
    let mut cases: String =
        command_words().map(|(name, words)| format!("        {name}) {} ;;\n", offer(&words))).collect();
    for flag in flags() {
        let action = match flag.takes {
            Takes::Nothing | Takes::Optional(_) => continue,
            Takes::Words(..) => offer(&word_names(flag).join(" ")),
            Takes::File | Takes::Directory => "compopt -o default".to_owned(),
            Takes::Text(_) | Takes::Attached(_) => ":".to_owned(),
        };
        cases += &format!("        {}) {action} ;;\n", flag.spellings().collect::<Vec<_>>().join("|"));
    }
    let names = offer(&flags().flat_map(Flag::spellings).collect::<Vec<_>>().join(" "));
    let commands = offer(&COMMANDS.iter().map(|command| command.name).collect::<Vec<_>>().join(" "));
    format!(
        r#"_thrustc() {{
    local word=${{COMP_WORDS[COMP_CWORD]}} before=${{COMP_WORDS[COMP_CWORD-1]}}
    COMPREPLY=()
    [[ $before == = ]] && before=${{COMP_WORDS[COMP_CWORD-2]}}
    [[ $word == = ]] && word=
    case $before in
{cases}        *)
            if [[ $word == -* ]]; then
                {names}
            else
                ((COMP_CWORD == 1)) && {commands}
                mapfile -t -O "${{#COMPREPLY[@]}}" COMPREPLY < <(compgen -o plusdirs -f -X '!*.@(thrust|tht|🐦|toy|mlir|ptx|o|a|so)' -- "$word")
            fi ;;
    esac
}}
shopt -s extglob
complete -o filenames -F _thrustc thrustc
"#
    )
}

pub fn zsh() -> String {
    let mut text = String::from("#compdef thrustc\n\nif (( CURRENT == 3 )); then\n  case $words[2] in\n");
    text.extend(command_words().map(|(name, words)| format!("    {name}) compadd {words}; return ;;\n")));
    text += "  esac\nfi\n\n_arguments \\\n";
    for flag in flags() {
        let value = match flag.takes {
            Takes::Nothing | Takes::Optional(_) => String::new(),
            Takes::Words(..) => format!(":value:({})", word_names(flag).join(" ")),
            Takes::File => ":file:_files".into(),
            Takes::Directory => ":directory:_files -/".into(),
            Takes::Text(_) | Takes::Attached(_) => ":value: ".into(),
        };
        text.extend(flag.spellings().map(|name| format!("  '*{name}[{}]{value}' \\\n", summary(flag.help))));
    }
    let commands: Vec<&str> = COMMANDS.iter().map(|command| command.name).collect();
    text + &format!("  '1:command or file:{{compadd {}; _files}}' \\\n  '*:file:_files'\n", commands.join(" "))
}

pub fn fish() -> String {
    let line = |options: String| format!("complete -c thrustc {options}\n");
    let mut text = String::new();
    for command in COMMANDS {
        text += &line(format!("-n __fish_use_subcommand -a {} -d '{}'", command.name, summary(command.help)));
    }
    text.extend(
        command_words().map(|(name, words)| line(format!("-n '__fish_seen_subcommand_from {name}' -a '{words}'"))),
    );
    for flag in flags() {
        let spell =
            |name: &str| name.strip_prefix("--").map_or(format!("-o {}", &name[1..]), |long| format!("-l {long}"));
        let value = match flag.takes {
            Takes::Nothing | Takes::Optional(_) => String::new(),
            Takes::Words(..) => format!(" -x -a '{}'", word_names(flag).join(" ")),
            Takes::File | Takes::Directory => " -r".into(),
            Takes::Text(_) | Takes::Attached(_) => " -x".into(),
        };
        let names: Vec<String> = flag.spellings().map(spell).collect();
        text += &line(format!("{}{value} -d '{}'", names.join(" "), summary(flag.help)));
    }
    text
}

# Turns the --help of one subcommand into a section of the man page.

function escaped(text) {
    gsub(/\\/, "\\e", text)
    gsub(/-/, "\\-", text)
    gsub(/'/, "\\(aq", text)
    return "\\&" text
}

function end_example() {
    if (in_example) print ".EE\n.RE"
    in_example = 0
}

NR == 1 { description = $0; next }
/^Usage: / {
    sub(/^Usage: /, "")
    print ".SH " toupper(subcommand) "\n.B " escaped($0) "\n.PP\n" escaped(description) "."
    next
}
!NF { end_example(); in_list = 0; heading = ""; after_gap = 1; next }
/^[A-Z][A-Za-z ]*:$/ { heading = substr($0, 1, length($0) - 1); next }
/^  -h,--help / { in_list = 1; next }

heading != "" {
    in_list = /^  -/ || heading == "Positionals"
    end_example()
    print ".SS " (heading == "Positionals" ? "Arguments" : heading)
    heading = ""
    after_gap = 0
}

# "  -d,--duration DURATION    Its help", or the help on a line of its own after a long name.
in_list && /^  [^ ]/ {
    names = substr($0, 3)
    help = ""
    if (match(names, /  +/)) {
        help = substr(names, RSTART + RLENGTH)
        names = substr(names, 1, RSTART - 1)
    } else if (length(names) > 26 && match(names, / [A-Z][a-z]/)) {
        help = substr(names, RSTART + 1)
        names = substr(names, 1, RSTART - 1)
    }
    sub(/ +(\.\.\. )?REQUIRED/, "", names)
    gsub(/,-/, ", -", names)
    print ".TP\n.B " escaped(names)
    if (help != "") print escaped(help)
    next
}
in_list { sub(/^ +/, ""); print escaped($0); next }

/^  / {
    if (!in_example) print ".RS 2\n.EX"
    in_example = 1
    print escaped(substr($0, 3))
    next
}
{
    end_example()
    if (after_gap) print (paragraphs++ ? ".PP" : ".SS Notes")
    after_gap = 0
    print escaped($0)
}
END { end_example() }

# Lays out a command's help as a man page. It is given name, summary and version.

function escape(text) {
    gsub(/\\/, "\\e", text)
    gsub(/-/, "\\-", text)
    gsub(/'/, "\\(aq", text)
    return "\\&" text
}

function enter(heading) {
    if (section != heading)
        print ".SH " (section = heading)
    else if (after_blank)
        print ".PP"
    after_blank = 0
}

function item(term, text) {
    sub(/^ +/, "", term)
    sub(/^ +/, "", text)
    print ".TP\n\\fB" escape(term) "\\fR\n" escape(text)
}

BEGIN {
    print ".TH " toupper(name) " 1 \"\" \"Kuntur " version "\" \"Kuntur Manual\"\n.nh\n.ad l"
    print ".SH NAME\n" name " \\- " escape(summary)
}

!NF {
    after_blank = 1
    next
}

/^Usage/ || (section == "SYNOPSIS" && !after_blank && /^ /) {
    enter("SYNOPSIS")
    sub(/^(Usage:)? +/, "")
    print escape($0) "\n.br"
    next
}

name == "kuntur" && /^  / {
    enter("COMMANDS")
    term = "kuntur-" $1 "(1)" ($2 ~ /_/ ? ", " $2 : "")
    sub(/^ +[a-z_]+ +([a-z]+_[a-z_]+ +)?/, "")
    item(term, $0)
    next
}

# An option's help follows a gap or, after a long option, starts with a capital.
/^  -/ && (section != "OPTIONS" || in_table) {
    enter("OPTIONS")
    in_table = 1
    end = match($0, /[^ ](  | [A-Z][a-z])/) ? RSTART : length($0)
    item(substr($0, 1, end), substr($0, end + 1))
    next
}

section == "OPTIONS" || section == "COMMANDS" {
    in_table = in_table && !after_blank
    enter(section)
    sub(/^ +/, "")
    print escape($0)
    next
}

{
    enter("DESCRIPTION")
    print (/^ / ? ".br\n" : "") escape($0)
}

END {
    print ".SH SEE ALSO"
    print (name == "kuntur" ? "The" : ".BR kuntur (1),\nand the") " manual in share/doc/kuntur."
}

#compdef kuntur
# Completes Kuntur's commands and options, and otherwise file names.

compadd -- $(${functions_source[_kuntur]:A:h}/../../kuntur/choices "${(@)words[1,CURRENT]}") || _files

// The part for one x86-64 function.
#pragma once

#include "binary/exceptions.h"
#include "binary/fingerprint.h"
#include "binary/layout.h"

Part *fingerprint_function(Fingerprint *fingerprint, const Layout *layout, ExceptionTables tables,
                           const ElfSymbol *function);

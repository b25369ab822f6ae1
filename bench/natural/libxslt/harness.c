/* Applies one stylesheet to its own text, and writes the result to memory. The libraries can open
 * no file, and are built without their network code. */
#include <libexslt/exslt.h>
#include <libxml/parser.h>
#include <libxslt/security.h>
#include <libxslt/transform.h>
#include <libxslt/variables.h>
#include <libxslt/xsltutils.h>
#include <stdio.h>

static void ignore_message(void *context, const char *format, ...)
{
}

static xmlParserInputBufferPtr refuse_input(const char *uri, xmlCharEncoding encoding)
{
    return NULL;
}

static xmlOutputBufferPtr refuse_output(const char *uri, xmlCharEncodingHandlerPtr encoder,
                                        int compression)
{
    return NULL;
}

static void set_up(void)
{
    xmlInitParser();
    exsltRegisterAll();
    xmlSetGenericErrorFunc(NULL, ignore_message);
    xsltSetGenericErrorFunc(NULL, ignore_message);
    xmlParserInputBufferCreateFilenameDefault(refuse_input);
    xmlOutputBufferCreateFilenameDefault(refuse_output);
    xsltSecurityPrefsPtr security = xsltNewSecurityPrefs();
    for (int right = XSLT_SECPREF_READ_FILE; right <= XSLT_SECPREF_WRITE_NETWORK; right++)
        xsltSetSecurityPrefs(security, right, xsltSecurityForbid);
    xsltSetDefaultSecurityPrefs(security);
    /* The default limits are too deep for the larger frames of a sanitized build. */
    xsltMaxDepth = 100;
    xsltMaxVars = 1000;
}

static void transform(const char *text, int size)
{
    xmlDocPtr sheet = xmlReadMemory(text, size, NULL, NULL, XSLT_PARSE_OPTIONS);
    xsltStylesheetPtr style = sheet ? xsltParseStylesheetDoc(sheet) : NULL;
    if (!style) {
        xmlFreeDoc(sheet);
        return;
    }
    xmlDocPtr source = xmlReadMemory(text, size, "source.xml", NULL, XSLT_PARSE_OPTIONS);
    xmlDocPtr result = style->errors ? NULL : xsltApplyStylesheet(style, source, NULL);
    if (result) {
        xmlChar *output = NULL;
        int length;
        xsltSaveResultToString(&output, &length, result, style);
        xmlFree(output);
        xmlFreeDoc(result);
    }
    xmlFreeDoc(source);
    xsltFreeStylesheet(style);
}

int main(int argc, char **argv)
{
    static char text[65536];
    set_up();
#ifdef __AFL_HAVE_MANUAL_CONTROL
    __AFL_INIT();
#endif
    FILE *file = argc == 2 ? fopen(argv[1], "rb") : NULL;
    if (!file)
        return 2;
    size_t size = fread(text, 1, sizeof text, file);
    fclose(file);
    transform(text, (int)size);
    return 0;
}

const char *__asan_default_options(void)
{
    return "detect_leaks=0";
}

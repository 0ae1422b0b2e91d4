#include "submit/built_ad.h"

#include "base/text.h"
#include "classad/eval.h"
#include "submit/command.h"

static bool asks_for(const struct classad *ad, const char *attribute)
{
    attr_id attr = attr_find(attribute);
    return attr && classad_overrides(ad, attr) &&
           (*classad_get_string(ad, attr, "") || classad_get_bool(ad, attr, false));
}

/* An image that is a folder is named with a final '/', which in the list of inputs would mean only its
 * contents. */
static void send_image_whole(struct classad *ad, const struct classad *cluster)
{
    attr_id path = ATTR("ContainerImageFullPath"), list = ATTR("TransferInput");
    const char *image = classad_get_string(ad, path, classad_get_string(cluster, path, ""));
    size_t length = strlen(image);
    if (length < 2 || image[length - 1] != '/' || !classad_overrides(ad, list))
        return;
    AUTO_STRINGS struct strings inputs = {0};
    strings_split(&inputs, classad_get_string(ad, list, ""), ",");
    VEC_FOREACH (input, &inputs)
        if (text_equal(*input, image))
            (*input)[length - 1] = '\0';
    AUTO_BUFFER struct buffer text = {0};
    strings_join(&inputs, ",", &text);
    if (text.size)
        classad_set_string(ad, list, buffer_text(&text));
}

static const char *string_in(const struct classad *ad, const struct classad *cluster, attr_id attr)
{
    return classad_get_string(classad_overrides(ad, attr) ? ad : cluster, attr, "");
}

/* HTCondor sends a proxy without being told to; here it travels as one of the inputs. */
static void list_proxy(struct classad *ad, const struct classad *cluster)
{
    const char *proxy = string_in(ad, cluster, ATTR("x509userproxy"));
    if (!*proxy || text_equal_nocase(string_in(ad, cluster, ATTR("ShouldTransferFiles")), "NO"))
        return;
    AUTO_STRINGS struct strings inputs = {0};
    strings_split(&inputs, string_in(ad, cluster, ATTR("TransferInput")), ",");
    VEC_FOREACH (input, &inputs)
        if (text_equal(basename(*input), basename(proxy)))
            return;
    strings_add(&inputs, proxy);
    AUTO_BUFFER struct buffer list = {0};
    strings_join(&inputs, ",", &list);
    classad_set_string(ad, ATTR("TransferInput"), buffer_text(&list));
}

bool built_ad_adopt(struct classad *ad, const struct classad *cluster, struct error *err)
{
    list_proxy(ad, cluster);
    send_image_whole(ad, cluster);
    for (enum submit_command_id id = 0; id < SUBMIT_COMMAND_COUNT; id++) {
        const struct submit_command *command = submit_command_get(id);
        if (command->support == SUBMIT_REFUSED && *command->attribute && asks_for(ad, command->attribute))
            return error_set(err, ERROR_UNSUPPORTED, "%s is not supported: %s", command->name,
                             command->reason);
    }
    return true;
}

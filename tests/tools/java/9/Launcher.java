package rig;

import java.util.*;
import org.elasticsearch.common.logging.LogConfigurator;
import org.elasticsearch.common.settings.Settings;
import org.elasticsearch.node.*;
import org.elasticsearch.plugins.PluginsLoader;

/** Starts a node from its jars, as Maven Central has no start script for 9. It takes -ENAME=VALUE, as that does. */
public class Launcher {
    public static void main(String[] arguments) throws Exception {
        var settings = new HashMap<String, String>();
        for (var argument : arguments) {
            int equals = argument.indexOf('=');
            settings.put(argument.substring("-E".length(), equals), argument.substring(equals + 1));
        }
        LogConfigurator.configureESLogging();
        LogConfigurator.setNodeName(settings.get("node.name"));
        var environment = InternalSettingsPreparer.prepareEnvironment(Settings.EMPTY, settings, null, () -> settings.get("node.name"));
        LogConfigurator.configureWithoutConfig(environment.settings());

        var modules = PluginsLoader.loadModulesBundles(environment.modulesDir(), false);
        var node = new Node(environment, PluginsLoader.createPluginsLoader(modules, Set.of(), Map.of(), false));
        Runtime.getRuntime().addShutdownHook(new Thread(() -> org.elasticsearch.core.IOUtils.closeWhileHandlingException(node)));
        node.start();
        Thread.currentThread().join();
    }
}

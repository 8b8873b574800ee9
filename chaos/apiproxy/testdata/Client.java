import io.fabric8.kubernetes.api.model.ConfigMap;
import io.fabric8.kubernetes.api.model.ConfigMapBuilder;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientBuilder;
import io.fabric8.kubernetes.client.KubernetesClientException;
import io.fabric8.kubernetes.client.Watcher;
import io.fabric8.kubernetes.client.WatcherException;
import java.util.Scanner;

/**
 * Works on the ConfigMaps of $KUBECONFIG's namespace through fabric8. Each line of input is a verb and a name, and is
 * answered with a line such as "create x: ok" or "create x: 403 Forbidden".
 */
public class Client {
  public static void main(String[] args) {
    KubernetesClient client = new KubernetesClientBuilder().build();

    Scanner input = new Scanner(System.in);
    while (input.hasNext()) {
      String verb = input.next();
      String name = input.next();
      String outcome = "ok";
      try {
        send(client, verb, name);
      } catch (KubernetesClientException e) {
        outcome = e.getStatus() == null ? "no reply" : e.getCode() + " " + e.getStatus().getReason();
      }
      System.out.println(verb + " " + name + ": " + outcome);
    }
    System.exit(0);
  }

  static void send(KubernetesClient client, String verb, String name) {
    ConfigMap object = new ConfigMapBuilder().withNewMetadata().withName(name).endMetadata().build();
    switch (verb) {
      case "create" -> client.configMaps().resource(object).create();
      case "delete" -> client.configMaps().withName(name).delete();
      case "watch" -> client.configMaps().withName(name).watch(new Printer());
      case "inform" -> client.configMaps().withName(name).inform();
      default -> throw new IllegalArgumentException(verb);
    }
  }

  static class Printer implements Watcher<ConfigMap> {
    @Override
    public void eventReceived(Action action, ConfigMap object) {
      System.out.println(action + " " + object.getMetadata().getName());
    }

    @Override
    public void onClose(WatcherException e) {
      System.out.println("closed, gone=" + e.isHttpGone());
    }
  }
}
